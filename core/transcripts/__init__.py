"""Transcripts: what a model was shown and what it answered."""
