"""The tools that read and write files in the workspace."""
