"""The settings of a model, and of retries."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from ..agents.settings import Agent
from ..budgets.prices import Price, Prices
from ..settings.section import Count, EnvName, Seconds, Section, Url


class ModelSettings(Section, frozen=True):
    provider: Literal["openai", "anthropic", "acp"]
    model: str
    base_url: Url | None = None
    api: Literal["chat", "responses"] | None = None
    api_key_env: EnvName | None = None
    context_tokens: Annotated[int, Meta(ge=2000)] = 128_000
    max_output_tokens: Count | None = None
    timeout_seconds: Seconds = 600
    max_calls: Count = 64
    images: bool | None = None
    options: dict[str, Any] = {}
    prices: Prices | None = None
    agent: Agent | None = None

    def __post_init__(self) -> None:
        if (self.provider == "acp") != bool(self.agent):
            raise ValueError("`provider: acp` and `agent: {command: [...]}` go together")
        if self.agent and (self.base_url or self.api_key_env or self.options):
            raise ValueError(
                "an agent calls its own model: in place of `base_url`, `api_key_env` and `options`,"
                " give it `agent.env`, `agent.credentials` and `agent.files`"
            )
        if self.api and self.provider != "openai":
            raise ValueError("`api` is for `provider: openai` only; remove it")


class Transcription(Section, frozen=True):
    """The model for voice notes. Some are billed by the minute, and others by tokens."""

    model: str
    base_url: Url | None = None
    api_key_env: EnvName | None = None
    timeout_seconds: Seconds = 60
    price_per_minute: Price | None = None
    prices: Prices | None = None


class Retry(Section, frozen=True):
    first_seconds: Seconds = 0.5
    max_seconds: Seconds = 60
    tries_before_hold: Count = 4
