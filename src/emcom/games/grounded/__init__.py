"""The grounded world (Mordatch and Abbeel, 2018)."""
