"""Hanabi: its rules, beliefs about its cards, and what players see."""
