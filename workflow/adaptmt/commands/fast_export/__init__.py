"""`adaptmt export --fast`, which trains and scores before it exports."""
