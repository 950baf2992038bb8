"""A bot that learns: the tool that proposes a change, and the edits to the owner's files."""
