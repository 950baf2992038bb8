"""Chat channels as the rules know them: their settings, and how far each has been read."""
