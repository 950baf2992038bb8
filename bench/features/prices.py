"""Finding known models' prices, from the list and from the saved lookup, and pricing a call."""

from wakeful.config import known_prices
from wakeful.core.budgets.prices import price_of
from wakeful.core.model_calls.settings import ModelSettings
from wakeful.core.prompt import Usage
from wakeful.core.settings.host import Settings

from ..measure import disk_folder, typical_ms

SIZE = "5 models"


def run(scale: int) -> dict[str, float]:
    model = ModelSettings("anthropic", "claude-sonnet-4-5")
    settings = Settings(models={f"m{number}": model for number in range(5 * scale)})

    def first_lookup() -> None:
        known_prices._look_up.cache_clear()
        known_prices.with_known_prices(settings)

    with disk_folder() as home:
        (home / "data").mkdir()
        prices = known_prices.with_known_prices(settings, home).models["m0"].prices
        return {
            "first lookup, library": typical_ms(first_lookup),
            "saved lookup, library": typical_ms(known_prices.with_known_prices, settings, home),
            "price a call, library": typical_ms(price_of, Usage(9000, 8000, 0, 300), prices),
        }
