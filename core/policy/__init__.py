"""Policy: which Sources wake a bot."""
