"""Sources: their admission, their states and their files."""
