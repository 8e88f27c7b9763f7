"""Plays episodes: a game, a channel and agents together. Training and evaluation both come here."""
