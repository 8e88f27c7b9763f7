"""The run folder on disk. Nothing here needs JAX."""
