"""One module per family. Each `build_trial` yields the arms of one trial from an item and its conditions."""
