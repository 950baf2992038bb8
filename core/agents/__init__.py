"""Outside coding agents, which take the place of an Assignment's model."""
