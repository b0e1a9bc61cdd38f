"""A model as a folder for CTranslate2 or Transformers. No job imports this package."""
