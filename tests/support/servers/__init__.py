"""Loopback stand-ins for outside services."""
