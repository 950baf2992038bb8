"""A home as it was loaded: everything that a person configured."""

from pathlib import Path

from msgspec import Struct

from .settings import Profile, Settings


class Home(Struct, frozen=True):
    path: Path
    settings: Settings
    profiles: dict[str, Profile]
    prompts: dict[str, str] = {}

    @property
    def data(self) -> Path:
        return self.path / "data"
