"""Train agents until they invent a language, prove that they use it, and see what it means."""
