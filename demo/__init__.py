"""The demo's Host: a real one, on a throwaway home and a scripted model."""
