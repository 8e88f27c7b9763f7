"""Games in which both agents speak, over several turns."""
