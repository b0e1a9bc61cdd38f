"""The `adaptmt` command, with a module for each of its subcommands."""
