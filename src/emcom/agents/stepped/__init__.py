"""Agents that observe, act and speak on every step."""
