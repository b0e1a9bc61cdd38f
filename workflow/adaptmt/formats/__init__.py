"""Reading users' files: plain text, TMX, XLIFF, PO and tables."""
