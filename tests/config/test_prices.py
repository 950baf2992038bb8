"""Known models' prices, against the library's own sums."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from support.home_files import write_home

from wakeful.config import known_prices
from wakeful.config.home import load_home
from wakeful.config.problems import Invalid
from wakeful.core.budgets.prices import Prices, price_of
from wakeful.core.prompt import Usage

SONNET = {"provider": "anthropic", "model": "claude-sonnet-4-5"}
LOCAL = SONNET | {"base_url": "http://127.0.0.1:8080"}
CAPPED = {"bots/ada.yaml": "budget: {money_per_day: 5}"}


def served(url, model, **more):
    return {"provider": "openai", "base_url": url, "model": model} | more


def home_with(path, files=None, **models):
    return write_home(path, {"wakeful.yaml": json.dumps({"models": models})} | (files or {}))


def prices_in(path, **models):
    loaded = load_home(home_with(path, **models)).settings.models
    return {name: model.prices for name, model in loaded.items()}


def test_a_call_costs_what_the_library_says_at_each_size_date_and_hour(tmp_path):
    priority = {"service_tier": "priority"}
    models = {
        "anthropic": SONNET,
        "openai": {"provider": "openai", "model": "gpt-6.2-sol", "options": priority},
        "deepseek": served("https://api.deepseek.com/v1", "deepseek-chat"),
        "google": served("https://generativelanguage.googleapis.com/v1beta", "gemini-2.5-pro"),
        "openrouter": served("https://openrouter.ai/api/v1", "anthropic/claude-sonnet-4.5"),
    }
    times = ["2025-03-01T00:29", "2025-03-01T00:30", "2025-03-01T16:30", "2026-11-30T23:59"]
    times += ["2026-12-01T00:00", "2027-06-01T12:00"]
    for vendor, prices in prices_in(tmp_path, **models).items():
        for at in (datetime.fromisoformat(it).replace(tzinfo=UTC) for it in times):
            for size in (5000, 200_000, 200_001, 300_000):
                theirs = genai_prices.calc_price(
                    genai_prices.Usage(
                        input_tokens=size,
                        cache_read_tokens=2000,
                        cache_write_tokens=1000,
                        output_tokens=700,
                    ),
                    models[vendor]["model"],
                    provider_id=vendor,
                    genai_request_timestamp=at,
                    price_context=models[vendor].get("options"),
                )
                ours = price_of(Usage(size, 2000, 1000, 700), prices, at.timestamp())
                assert ours == pytest.approx(float(theirs.total_price)), (vendor, at, size)


def test_a_vendors_name_on_another_server_and_an_unknown_model_have_no_prices(tmp_path):
    found = prices_in(
        tmp_path,
        local=LOCAL,
        proxy=SONNET | {"base_url": "https://llm.example.org"},
        unknown={"provider": "openai", "model": "our-own-model"},
        router=served("https://openrouter.ai/api/v1", "openrouter/auto"),
    )
    assert set(found.values()) == {None}


@pytest.mark.parametrize(
    ("written", "is_listed"),
    [
        ({"input": 450, "output": 2250}, False),
        ({"input": 3, "output": 15, "currency": "EUR"}, False),
        ({"input": 3, "output": 16, "currency": "usd"}, True),
        ({"input": 0, "output": 0}, True),
    ],
)
def test_written_prices_win_and_are_never_mixed_with_dollars(tmp_path, written, is_listed):
    found = prices_in(tmp_path, own=SONNET | {"prices": written}, default=SONNET)
    assert found["own"] == Prices(**written)
    assert (found["default"] is not None) == is_listed


def test_a_bots_money_cap_needs_prices_and_says_why_there_are_none(tmp_path):
    assert load_home(home_with(tmp_path, CAPPED, default=SONNET)).profiles["ada"]
    with pytest.raises(Invalid, match="`default` has no `prices`"):
        load_home(home_with(tmp_path, CAPPED, default=LOCAL))
    yen = LOCAL | {"prices": {"input": 450, "output": 2250}}
    with pytest.raises(Invalid, match="`prices` of `yen` say `currency: USD`"):
        load_home(home_with(tmp_path, CAPPED, default=SONNET, yen=yen))


def test_the_hosts_money_cap_needs_prices_for_each_model_that_a_bot_may_use(tmp_path):
    models = json.dumps({"default": SONNET, "spare": LOCAL})
    settings = f"models: {models}\nbudget: {{money_per_day: 20}}"
    assert load_home(write_home(tmp_path, {"wakeful.yaml": settings, "bots/ada.yaml": ""}))
    (tmp_path / "bots/bob.yaml").write_text("models: {coder: [default, spare]}")
    with pytest.raises(Invalid, match=r"wakeful.yaml:2: .*`spare` has no `prices`"):
        load_home(tmp_path)


def test_a_lookup_is_saved_without_secrets_and_made_again_when_it_is_stale(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    saved = tmp_path / "data/prices.json"
    model = served("https://me:hunter2@api.deepseek.com/v1?key=hunter2", "deepseek-chat")
    first = prices_in(tmp_path, default=model)["default"].rates
    assert "hunter2" not in saved.read_text()
    asked = []
    monkeypatch.setattr(known_prices, "_look_up", lambda *it: asked.append(it) or [first])
    assert (prices_in(tmp_path, default=model)["default"].rates, len(asked)) == (first, 0)
    saved.write_bytes(saved.read_bytes()[:50])
    assert (prices_in(tmp_path, default=model)["default"].rates, len(asked)) == (first, 1)
    monkeypatch.setattr(known_prices, "_edition", lambda: "upgraded")
    prices_in(tmp_path, default=model)
    prices_in(tmp_path, default=SONNET)
    assert len(asked) == 3


def test_loading_a_home_does_not_keep_the_list_in_memory(tmp_path):
    program = (
        "import pathlib, sys; from wakeful.config.home import load_home;"
        "assert load_home(pathlib.Path(sys.argv[1])).settings.models['default'].prices;"
        "assert not {'genai_prices', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, home_with(tmp_path, default=SONNET)], check=True)
