"""What games, channels, agents and learners agree on."""
