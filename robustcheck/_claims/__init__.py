"""One module for each claim, with its checks and their cases."""
