"""The settings of a bot's work on tickets."""

from typing import Annotated

from msgspec import Meta

from ..flows.settings import WorkRole
from ..forges.settings import Forge
from ..kernel.vocabulary import DM
from ..settings.section import Name, Section
from ..settings.tools import HostName

_Text = Annotated[str, Meta(min_length=1)]


class ProjectSetup(Section, frozen=True):
    """How a project's dependencies are installed in a checkout of it."""

    command: _Text
    # What it may reach, besides `sandbox.hosts`.
    hosts: tuple[HostName, ...] = ()
    # Git pathspecs of the files that decide its result, which is cached until one changes.
    files: Annotated[tuple[_Text, ...], Meta(min_length=1)] = (
        "*requirements*.txt",
        "*constraints*.txt",
        "*pyproject.toml",
        "*setup.py",
        "*setup.cfg",
        "*Pipfile",
        "*package.json",
        "*package-lock.json",
        "*pnpm-lock.yaml",
        "*Cargo.toml",
        "*go.mod",
        "*go.sum",
        "*Gemfile",
        "*composer.json",
        "*pom.xml",
        "*.gradle*",
        "*.lock",
    )


class Tickets(Section, frozen=True):
    """What a bot may do with tickets."""

    # Patterns of the Conversations in which it sees every ticket, and not only their own.
    see_all_in: tuple[str, ...] = (DM, "ticket:*")
    # Patterns of the bots to which it may delegate.
    delegate_to: tuple[str, ...] = ("*",)
    # The roles that it may give an Assignment; the first is the default.
    roles: Annotated[tuple[WorkRole, ...], Meta(min_length=1)] = ("worker",)
    # The Flows in which it may start one.
    flows: tuple[Name, ...] = ()
    # The branch into which work is merged; if empty, the one that is checked out.
    target: str = ""
    # A shell command that must pass on the merged tree.
    check: str = ""
    forge: Forge | None = None
    # What installs the project's dependencies. A string is the command alone.
    setup: str | ProjectSetup = ""

    @property
    def project_setup(self) -> ProjectSetup | None:
        if isinstance(self.setup, str):
            return ProjectSetup(command=self.setup) if self.setup else None
        return self.setup
