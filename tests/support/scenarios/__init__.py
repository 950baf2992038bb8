"""Scripted histories that several tests start from."""
