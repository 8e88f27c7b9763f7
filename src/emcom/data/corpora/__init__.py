"""Other tools' corpora of messages."""
