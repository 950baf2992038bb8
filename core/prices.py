"""What a model call costs in money."""

from .prompt import Usage
from .settings import Prices


def price_of(usage: Usage, prices: Prices | None) -> float:
    if prices is None:
        return 0
    parts = (
        (usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, prices.input),
        (usage.cached_tokens, prices.cached),
        (usage.cache_write_tokens, prices.cache_write),
        (usage.output_tokens, prices.output),
    )
    return sum(n * (prices.input if price is None else price) for n, price in parts) / 1e6
