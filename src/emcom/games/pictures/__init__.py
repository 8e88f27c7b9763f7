"""One-shot games on pictures: generated shapes, or the user's own pictures or features."""
