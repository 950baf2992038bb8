"""A daemon for AI bots that work for months unattended."""

__version__ = "0.2.0"
