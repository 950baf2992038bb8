"""People, their tokens, and what each may change and read."""
