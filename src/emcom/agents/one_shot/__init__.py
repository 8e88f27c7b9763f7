"""A speaker and a listener."""
