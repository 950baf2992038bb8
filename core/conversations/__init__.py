"""Conversations, and the messages that bots and the Host send in them."""
