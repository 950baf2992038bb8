"""A bot's notes, and the tools for them."""
