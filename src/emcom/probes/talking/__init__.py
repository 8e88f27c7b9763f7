"""A person's own questions to agents, from Python or the terminal."""
