"""A program that reads questions as JSON, and writes their rates from genai-prices' bundled data.

It runs in a process of its own, since the data would keep 25 MiB of a Host's memory for good.
"""

import sys
from datetime import UTC, datetime, time
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import (
    ModelInfo,
    ModelPrice,
    StartDateConstraint,
    TieredPrices,
    TimeOfDateConstraint,
)
from msgspec import json

from ..core.budgets.prices import Prices, Rate
from .known_prices import CURRENCY, PriceQuery

KEYS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


def rates_for(question: PriceQuery) -> list[Rate]:
    """Return the model's rates, which are empty unless the list has its price at that server."""
    vendor = None if question.base_url else question.provider
    try:
        provider, model = get_snapshot().find_provider_model(
            question.model, None, vendor, question.base_url
        )
    except LookupError:
        return []
    # The library applies a service tier only to a provider's own models.
    is_own = any(model is each for each in provider.models)
    context = {"service_tier": question.service_tier} if question.service_tier and is_own else None
    days, seconds = _changes(model)
    rates = []
    for day in days:
        for second in seconds:
            price = model.get_prices(datetime.fromtimestamp(day + second, UTC), context)
            # A router such as openrouter/auto is listed with no price, yet is not free.
            if price.input_mtok is None or price.output_mtok is None:
                return []
            rates += [Rate(day, second, size, _prices(price, size)) for size in _sizes(price)]
    return rates


def _changes(model: ModelInfo) -> tuple[list[float], list[int]]:
    """The dates, and the seconds of a UTC day, at which the model's price may change."""
    days, seconds = {0.0}, {0}
    conditions = model.prices if isinstance(model.prices, list) else []
    constraints = [it.constraint for it in conditions]
    for constraint in constraints + [it.constraint for it in model.price_variants or ()]:
        if isinstance(constraint, StartDateConstraint):
            days.add(datetime.combine(constraint.start_date, time(), UTC).timestamp())
        elif isinstance(constraint, TimeOfDateConstraint):
            seconds |= {_second_of_day(constraint.start_time), _second_of_day(constraint.end_time)}
    return sorted(days), sorted(seconds)


def _second_of_day(at: time) -> int:
    moment = datetime.combine(datetime.fromtimestamp(0, UTC), at, at.tzinfo or UTC)
    return int(moment.timestamp()) % 86400


def _sizes(price: ModelPrice) -> list[int]:
    """A tier holds for the whole of a call whose prompt is longer than the tier's start."""
    tiered = [it for key in KEYS if isinstance(it := getattr(price, key), TieredPrices)]
    return sorted({0, *(tier.start + 1 for it in tiered for tier in it.tiers)})


def _prices(price: ModelPrice, size: int) -> Prices:
    fresh, output, cached, cache_write = (_amount(getattr(price, key), size) for key in KEYS)
    return Prices(
        input=fresh or 0,
        output=output or 0,
        cached=cached,
        cache_write=cache_write,
        currency=CURRENCY,
    )


def _amount(price: Decimal | TieredPrices | None, size: int) -> float | None:
    if isinstance(price, TieredPrices):
        price = [price.base, *(tier.price for tier in price.tiers if size > tier.start)][-1]
    return None if price is None else float(price)


if __name__ == "__main__":
    questions = json.decode(sys.stdin.buffer.read(), type=list[PriceQuery])
    sys.stdout.buffer.write(json.encode([rates_for(question) for question in questions]))
