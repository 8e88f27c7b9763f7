"""What a message is, how it is learned, and what happens to it on the way."""
