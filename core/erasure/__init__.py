"""Erasing text: on request, and with age."""
