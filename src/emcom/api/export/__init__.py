"""A run's messages, curves and games, in other tools' formats."""
