"""Recipes and their settings. Nothing here imports JAX."""
