"""The rules of schedules and of messages that leave the Host."""
