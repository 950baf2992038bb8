"""Skills, and the tool that loads them."""
