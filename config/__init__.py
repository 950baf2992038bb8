"""A home's YAML and Markdown, as typed settings."""
