"""Keeping glibc's allocator from holding on to freed memory. Elsewhere these do nothing."""

import ctypes

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Each thread would get a heap of its own, which stays as large as it has ever been.

    Python runs one thread at a time, so they gain no speed by that. Call it before any starts.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
