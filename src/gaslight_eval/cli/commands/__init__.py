"""One module for each subcommand. Each imports the rest of the package lazily, to keep `--help` fast."""
