"""EGG's input files and saved interactions."""
