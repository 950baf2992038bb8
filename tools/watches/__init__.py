"""Watches outside the rules: the bot's tools, and the looks themselves."""
