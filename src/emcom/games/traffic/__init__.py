"""The traffic junction (Sukhbaatar et al., 2016)."""
