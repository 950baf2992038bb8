"""The commands that take one file each."""
