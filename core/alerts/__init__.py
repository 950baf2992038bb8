"""Alerts: whatever needs a person, told once when it begins and once when it ends."""
