"""The outbox: messages on their way to chat channels."""
