"""Assignments: their requests, their Reports and their slots."""
