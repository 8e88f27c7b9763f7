"""Losses and updates. A learner sees batches of traces, never a game."""
