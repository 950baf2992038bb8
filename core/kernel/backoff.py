"""How long to wait before trying again."""


def backoff_seconds(failures: int, first_seconds: float, max_seconds: float) -> float:
    """The wait after that many failures in a row. It doubles each time, up to the bound."""
    return min(first_seconds * (1 << min(max(failures - 1, 0), 40)), max_seconds)
