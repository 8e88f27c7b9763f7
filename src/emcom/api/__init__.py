"""The Python interface. The commands are thin calls to it."""
