"""One module per kind. Each defines `KIND`, and has its wording in `generator/v2/kinds/`."""
