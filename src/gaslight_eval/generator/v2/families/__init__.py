"""One module per family. Each builds the arms of an item's trial."""
