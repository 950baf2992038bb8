"""The journal on LMDB."""
