"""What a model call costs in money."""

from typing import Annotated

from msgspec import Meta

from .prompt import Usage
from .section import Section

Price = Annotated[float, Meta(ge=0)]


class Prices(Section, frozen=True):
    """Money for a million tokens. An unset cache price is the input price."""

    input: Price
    output: Price
    cached: Price | None = None
    cache_write: Price | None = None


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
