"""Bots: their state, and pausing them."""
