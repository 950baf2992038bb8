"""Chat channels, one adapter each."""
