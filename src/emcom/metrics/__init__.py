"""Pure functions of a corpus or of recorded episodes. Nothing here imports JAX."""
