"""Watches: looks at a command, a page, a feed or a folder, which wake a bot only for a change."""
