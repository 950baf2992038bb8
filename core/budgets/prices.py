"""What a model call costs in money."""

from typing import Annotated

from msgspec import Meta, Struct

from ..kernel.times import DAY_SECONDS
from ..prompt import Usage
from ..settings.section import Section

Price = Annotated[float, Meta(ge=0)]
Currency = Annotated[str, Meta(pattern=r"^[A-Za-z]{3}\Z", description="a code such as USD")]


class Prices(Section, frozen=True):
    """Money for a million tokens. An unset cache price is the input price."""

    input: Price
    output: Price
    cached: Price | None = None
    cache_write: Price | None = None
    currency: Currency | None = None


class Rate(Struct, frozen=True):
    """The prices from a date on, from a time of the UTC day on, for a prompt of at least a size."""

    since: float
    from_second: int
    from_tokens: int
    prices: Prices


class ListedPrices(Prices, frozen=True):
    """A known model's prices. Its own fields are those of a short prompt at `listed_at`.

    The rates are every combination of date, time and size, in order, so the last that fits holds.
    """

    listed_at: float = 0
    rates: tuple[Rate, ...] = ()


def prices_for(rates: tuple[Rate, ...], at: float, input_tokens: int) -> Prices:
    for rate in reversed(rates):
        is_in_force = rate.since <= at and rate.from_second <= at % DAY_SECONDS
        if is_in_force and rate.from_tokens <= input_tokens:
            return rate.prices
    return rates[0].prices


def plain(prices: Prices | None) -> Prices | None:
    """The prices without their dated rates, as a person could write them in wakeful.yaml."""
    return prices and Prices(*(getattr(prices, name) for name in Prices.__struct_fields__))


def price_of(usage: Usage, prices: Prices | None, at: float | None = None) -> float:
    """`at` is the time of the call. Without it, listed prices are those of when they were read."""
    if prices is None:
        return 0
    if isinstance(prices, ListedPrices):
        prices = prices_for(prices.rates, at or prices.listed_at, usage.input_tokens)
    parts = (
        (usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, prices.input),
        (usage.cached_tokens, prices.cached),
        (usage.cache_write_tokens, prices.cache_write),
        (usage.output_tokens, prices.output),
    )
    return sum(n * (prices.input if price is None else price) for n, price in parts) / 1e6
