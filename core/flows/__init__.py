"""Flows: the states that an Assignment moves through."""
