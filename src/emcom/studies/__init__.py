"""Sweeps, and studies: sweeps that are declared in TOML and test claims."""
