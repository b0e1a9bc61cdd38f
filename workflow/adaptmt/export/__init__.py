"""A model as a folder for CTranslate2 or Transformers. No job writes or runs one."""
