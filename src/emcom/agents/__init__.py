"""The networks. They start from NumPy weights, so that making them compiles nothing."""
