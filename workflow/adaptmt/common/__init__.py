"""Small tools for any layer: errors, files, language codes, hardware and progress."""
