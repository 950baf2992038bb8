"""A wrong clock: noticing that it has jumped, and reading times that were taken before that."""
