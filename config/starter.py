"""The small commented home that `wakeful init` writes."""

import json
import os
import re
from pathlib import Path
from zoneinfo import available_timezones

from ..core.model_calls.settings import ModelSettings

SETTINGS = """\
# The Host. After an edit, run `wakeful check`.
listen: 127.0.0.1:8470
max_running_assignments: 8

# Secrets are never written here: `api_key_env` names the variable that holds the key.
models:
  default:
{model}
"""

MONEY_PER_DAY = 20
BUDGET = f"""
# For all bots together, in US dollars at the model's listed prices. Work is held when it is spent.
budget:
  money_per_day: {MONEY_PER_DAY}
"""

PROFILE = """\
# A bot, named after this file. Every key is optional.
persona: You are a careful, friendly assistant. Be brief.
model: default
timezone: UTC  # "remind me at nine" is read in it

# Where its tools work. Without this line it has a folder of its own in the home.
# workspace: ~/projects/example

# Commands run in a sandbox: only the workspace is writable, and there is no network.
# sandbox: {network: true}

# They need no approval while they are sandboxed, offline and in the bot's own folder.
allow_offline_commands: true

tools:
  shell: ask  # for all other commands: allow, ask or deny
  write_file: allow  # only in the workspace

web:
  given_urls: allow  # a URL from you or from a search result needs no approval; any other asks
  # search: {provider: brave, api_key_env: BRAVE_API_KEY}  # or tavily; or searxng, with `url`

# What wakes it. The first match wins, and the default rules follow these.
# policy:
#   - name: ci-failures
#     match: {kind: event, topic: ci.failed}
#     wake: now

budget:
  tokens_per_day: 10_000_000
"""


def settings_text(model: ModelSettings) -> str:
    keys = ("provider", "model", "base_url", "api_key_env", "context_tokens")
    lines = [f"    {key}: {quoted(str(value))}" for key in keys if (value := getattr(model, key))]
    lines[-1] += "  # what the model, and its server, can hold"
    return SETTINGS.format(model="\n".join(lines)) + (BUDGET if model.prices else "")


def profile_text() -> str:
    """Return a profile in the local time zone, so that reminders come at the hour meant."""
    place = os.environ.get("TZ") or os.path.realpath("/etc/localtime")
    zone = place.removeprefix(":").rpartition("/zoneinfo/")[2]
    return PROFILE.replace("UTC", zone) if zone in available_timezones() else PROFILE


def quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[\w/][\w./:-]*\w", text, re.ASCII) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def write_new(path: Path, text: str) -> None:
    """Write a file that only its owner can read, and never overwrite one."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda name, how: os.open(name, how, 0o600)) as file:
        file.write(text.encode())
