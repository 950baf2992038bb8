"""The built-in tools that take one file each."""
