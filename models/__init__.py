"""Model providers, one file each, behind one protocol."""
