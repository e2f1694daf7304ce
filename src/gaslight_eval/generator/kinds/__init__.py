"""One module per kind, named after the kind. Each defines `KIND`."""
