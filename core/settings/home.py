"""A home as it was loaded: everything that a person configured."""

from pathlib import Path

from msgspec import Struct

from ..errors import Refusal
from ..flows.settings import Flow
from ..kernel.vocabulary import Role
from .host import Settings
from .profile import Profile


class Home(Struct, frozen=True):
    path: Path
    settings: Settings
    profiles: dict[str, Profile]
    prompts: dict[str, str] = {}
    flows: dict[str, Flow] = {}

    @property
    def data(self) -> Path:
        return self.path / "data"

    def profile(self, bot: str) -> Profile:
        try:
            return self.profiles[bot]
        except KeyError:
            message = f"there is no bot {bot[:80]!r}; `wakeful bots` lists them"
            raise Refusal("not_found", message) from None

    def has_reviews(self, bot: str) -> bool:
        """Whether one of the bot's Flows has a clone."""
        return any(self.flows[name].clone for name in self.profiles[bot].tickets.flows)

    def is_agent(self, bot: str, role: Role) -> bool:
        """Whether an outside agent does that role's work, in place of a model."""
        return self.settings.models[self.profiles[bot].model_names(role)[0]].agent is not None
