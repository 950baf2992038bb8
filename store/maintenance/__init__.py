"""Backing up, verifying and rewriting a journal."""
