"""Tables, objects and corpora: what users bring, read without JAX."""
