"""The settings of a Host and of its bots, and a home as it was loaded."""
