"""Merge requests: their clones, their reviews and their merges."""
