"""Gives each known model that has no `prices` those of the price list, in US dollars."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from msgspec import DecodeError, Struct, json
from msgspec.structs import asdict, replace

from .. import __version__
from ..core.budgets.prices import ListedPrices, Prices, Rate, prices_for
from ..core.errors import Mistake
from ..core.model_calls.settings import ModelSettings
from ..core.settings.host import Settings

CURRENCY = "USD"
LOOKUP_SECONDS = 60

Rates = tuple[Rate, ...]


class PriceQuery(Struct, frozen=True):
    provider: str
    model: str
    base_url: str | None
    service_tier: str | None


class _Saved(Struct, frozen=True):
    """The last lookup, saved so that most starts need not run the price list's process."""

    edition: str
    questions: tuple[PriceQuery, ...]
    answers: list[Rates]


def with_known_prices(settings: Settings, home: Path | None = None) -> Settings:
    """Fill in missing prices, unless written ones may be in another currency than the list's."""
    if in_other_currency(settings):
        return settings
    questions = {
        name: _question(model)
        for name, model in settings.models.items()
        # Every listed server speaks HTTPS, so a local one needs no lookup.
        if not (model.prices or model.agent) and (model.base_url or "https:").startswith("https:")
    }
    if not questions:
        return settings
    models, now = dict(settings.models), time.time()
    for name, rates in zip(questions, _answers(tuple(questions.values()), home), strict=True):
        if rates:
            prices = ListedPrices(**asdict(prices_for(rates, now, 0)), listed_at=now, rates=rates)
            models[name] = replace(models[name], prices=prices)
    return replace(settings, models=models)


def in_other_currency(settings: Settings) -> list[str]:
    """The models whose written prices are not known to be in the list's currency."""
    return [name for name, it in settings.models.items() if it.prices and _may_differ(it.prices)]


def why_unpriced(settings: Settings, name: str) -> str:
    cause = f"the model `{name}` has no `prices` to count by; add them in wakeful.yaml"
    if others := in_other_currency(settings):
        return (
            f"{cause}. Known models have theirs from a list in {CURRENCY}, but only if the `prices`"
            f" of `{others[0]}` say `currency: {CURRENCY}`"
        )
    return cause + " (`prices: {input: 0, output: 0}` if it is free)"


def _may_differ(prices: Prices) -> bool:
    is_free = not (prices.input or prices.output or prices.cached or prices.cache_write)
    return not is_free and (prices.currency or "").upper() != CURRENCY


def _question(model: ModelSettings) -> PriceQuery:
    # A URL's password or query may be a secret, and the questions are saved.
    url = None
    if model.base_url:
        host, slash, path = model.base_url.removeprefix("https://").partition("?")[0].partition("/")
        url = f"https://{host.rpartition('@')[2].lower()}{slash}{path}"
    tier = model.options.get("service_tier")
    return PriceQuery(model.provider, model.model, url, tier if isinstance(tier, str) else None)


def _answers(questions: tuple[PriceQuery, ...], home: Path | None) -> list[Rates]:
    edition = _edition()
    if home is None:
        return _look_up(questions, edition)
    path = home / "data" / "prices.json"
    with suppress(OSError, DecodeError):
        saved = json.decode(path.read_bytes(), type=_Saved)
        if (saved.edition, saved.questions) == (edition, questions):
            return saved.answers
    answers = _look_up(questions, edition)
    # Only a Host makes data/. A copy that is missing or torn costs one more lookup.
    with (
        suppress(OSError),
        open(path, "wb", opener=lambda name, how: os.open(name, how, 0o600)) as file,
    ):
        file.write(json.encode(_Saved(edition, questions, answers)))
    return answers


def _edition() -> str:
    """Return a value that changes when Wakeful or the price list is upgraded, without pip's
    slow metadata."""
    spec = find_spec("genai_prices")
    installed = os.stat(Path(spec.origin).with_name("data.py")) if spec and spec.origin else None
    return f"{__version__} {installed and (installed.st_size, installed.st_mtime_ns)}"


@lru_cache(16)
def _look_up(questions: tuple[PriceQuery, ...], edition: str) -> list[Rates]:
    """The edition is an argument so that an answer is not remembered past an upgrade."""
    # -P keeps the working folder, which may be a bot's workspace, off the module path.
    command = [sys.executable, "-P", "-m", f"{__package__}.price_list"]
    try:
        done = subprocess.run(
            command,
            input=json.encode(questions),
            capture_output=True,
            timeout=LOOKUP_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip()
        why = said.rpartition("\n")[2] or error
        message = f"the price list could not be read ({why}); reinstall genai-prices"
        raise Mistake(f"{message}, or give each model `prices` in wakeful.yaml") from None
    return json.decode(done.stdout, type=list[Rates])
