"""Schedules: timed Sources and messages, declared in a profile or set by a bot."""
