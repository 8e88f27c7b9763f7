"""Questions put to trained agents: what they say, and what a message does to a listener."""
