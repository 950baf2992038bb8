"""The settings of the forge on which a bot opens pull requests."""

from typing import Annotated, Literal

from msgspec import Meta

from ..settings.section import EnvName, Section, Url

# The name under `/hooks/BOT/` at which a forge's webhook arrives.
HOOK = "forge"

RepositoryUrl = Annotated[
    str,
    Meta(
        pattern=r"^https?://[^\s/@?#]+(/[\w.-]+){2,}/?\Z",
        description="a repository's page, such as https://github.com/OWNER/NAME, with no password",
    ),
]


class Forge(Section, frozen=True):
    """With this, approved work becomes a pull request, and nothing is merged locally."""

    type: Literal["github", "gitea"]
    url: RepositoryUrl
    token_env: EnvName
    # The accounts whose comments and issues are not an outsider's text.
    authors: tuple[str, ...] = ()
    # An open issue with this label becomes a ticket. If it is empty, none does.
    label: str = ""
    poll_seconds: Annotated[float, Meta(gt=0, le=86400)] = 60
    # The secret of the forge's webhook, which makes the Host look at once.
    secret_env: EnvName | None = None
    # Where the API is, if that is not the usual place for `url`.
    api_url: Url | None = None

    @property
    def repository(self) -> str:
        return self.url.rstrip("/").removesuffix(".git")

    def lists(self, author: str) -> bool:
        """Both forges ignore the case of an account's name."""
        return author.lower() in (it.lower() for it in self.authors)
