"""What the rules know of chat channels."""
