"""`wakeful init`."""

import os
from argparse import Namespace
from typing import NamedTuple

from ...config.files import YAML, files_in
from ...config.home import command_for
from ...config.known_prices import with_known_prices
from ...config.problems import Invalid, advice
from ...config.starter import MONEY_PER_DAY, profile_text, settings_text, write_new
from ...config.tree import Node
from ...config.typed import decode, value_of
from ...core.errors import Mistake
from ...core.model_calls.settings import ModelSettings
from ...core.settings.host import Settings
from ...core.settings.section import Name
from ...tools.sandbox import runner as sandbox
from ..command import argument, command


class Preset(NamedTuple):
    provider: str
    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    context_tokens: str | None = None


# If this guess at the window is too small it costs summaries; if too large, prompts are cut.
LOCAL_WINDOW = "32768"
PRESETS = {
    "openai": Preset("openai", model="gpt-6.2-sol", api_key_env="OPENAI_API_KEY"),
    "anthropic": Preset("anthropic", model="claude-sonnet-5-6", api_key_env="ANTHROPIC_API_KEY"),
    "ollama": Preset("openai", base_url="http://127.0.0.1:11434/v1", context_tokens=LOCAL_WINDOW),
    "openrouter": Preset(
        "openai", base_url="https://openrouter.ai/api/v1", api_key_env="OPENROUTER_API_KEY"
    ),
    "compatible": Preset("openai", context_tokens=LOCAL_WINDOW),
}


@command(
    argument("--provider", help=f"{', '.join(PRESETS)} (default: whose key is set, else openai)"),
    argument("--model", help="the provider's name for the model"),
    argument("--base-url", metavar="URL", help="a compatible server, such as vLLM or llama.cpp"),
    argument("--api-key-env", metavar="NAME", help="the environment variable that holds the key"),
    argument("--context-tokens", metavar="N", help="the model's window, as its server runs it"),
    argument("--bot", default="ada", metavar="NAME", help="the first bot's name (default: ada)"),
)
def init(arguments: Namespace) -> None:
    """Write a small commented home. Nothing that is there is overwritten."""
    home, bot = arguments.home, arguments.bot
    if home.exists() and not home.is_dir():
        raise Mistake(f"{home} is a file; give --home a folder")
    if found := files_in(home, YAML, [], only="wakeful"):
        raise Mistake(f"{found['wakeful']} exists already. Edit it, or choose another --home.")
    try:
        value_of(Node("", 1, bot), Name, ("bot",))
        model = chosen_model(arguments)
    except Invalid as invalid:
        flags = (problem.message.partition(":") for problem in invalid.problems)
        raise Mistake("\n".join(f"--{f.replace('_', '-')}{why}" for f, _, why in flags)) from None

    model = with_known_prices(Settings(models={"default": model})).models["default"]
    files = {home / "wakeful.yaml": settings_text(model)}
    if not files_in(home / "bots", YAML, [], only=bot):
        files[home / "bots" / f"{bot}.yaml"] = profile_text()
    for path, text in files.items():
        write_new(path, text)
        print(f"Wrote {path}")
    print(f"{bot} uses the model {model.model}, with a window of {model.context_tokens:,} tokens.")
    if model.prices:
        print(f"All bots together may spend ${MONEY_PER_DAY} a day (`budget` in wakeful.yaml).")
    else:
        print("Its prices are not known, so the daily budget counts tokens and not money.")
    trouble = sandbox.trouble()
    print(f"\nThe shell tool will refuse to run. {trouble}" if trouble else "The sandbox works.")
    print_next_steps(arguments, model)


def chosen_model(arguments: Namespace) -> ModelSettings:
    name = (arguments.provider or usual_provider(arguments)).lower()
    if name not in PRESETS:
        raise Mistake(f"--provider is not one that init knows; {advice(name, PRESETS)}")
    preset = PRESETS[name]
    if arguments.base_url and not preset.base_url:
        # Another server has other models, and must not be sent the provider's key.
        preset = Preset(preset.provider, context_tokens=LOCAL_WINDOW)
    given = preset._asdict()
    for key in ("model", "base_url", "api_key_env", "context_tokens"):
        given[key] = (getattr(arguments, key) or "").strip() or given[key]
    if name == "compatible" and not given["base_url"]:
        raise Mistake("add the server's address, such as --base-url http://127.0.0.1:8080/v1")
    if not given["model"]:
        where = "`ollama list`" if name == "ollama" else "the server"
        raise Mistake(f"add --model NAME: a model that can call tools, as {where} names it")
    pairs = {key: Node("", 1, value) for key, value in given.items()}
    return decode(Node("", 1, pairs), ModelSettings)


def usual_provider(arguments: Namespace) -> str:
    if arguments.base_url:
        return "compatible"
    if arguments.model:
        return "anthropic" if arguments.model.startswith("claude") else "openai"
    keyed = (name for name in ("openai", "anthropic") if os.getenv(f"{PRESETS[name].api_key_env}"))
    return next(keyed, "openai")


def print_next_steps(arguments: Namespace, model: ModelSettings) -> None:
    if (arguments.provider or "").lower() == "ollama":
        print("\nOllama's default context can be too short. Start it like this:")
        print(f"  OLLAMA_CONTEXT_LENGTH={model.context_tokens} ollama serve")
    elif arguments.base_url and not arguments.context_tokens:
        print("\nThat window is a guess. Set `context_tokens` in wakeful.yaml to the server's own.")
    chat = command_for(arguments.home, f"chat {arguments.bot}")
    print(f"\nOnce the Host runs, `{chat}` in another terminal talks to the bot. Next:")
    if model.api_key_env and not os.environ.get(model.api_key_env):
        print(f"  export {model.api_key_env}=...")
    print(f"  {command_for(arguments.home, 'serve')}")
