"""The journal on LMDB: how Facts, rows and indexes are written, read and checked."""
