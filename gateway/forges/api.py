"""What the Host asks of a forge. Gitea's API follows GitHub's, so each adds what differs."""

from abc import ABC, abstractmethod
from urllib.parse import quote

import aiohttp
from msgspec import Struct
from yarl import URL

from ...core.forges.feedback import Feedback
from ...core.forges.issues import LabelledIssue
from ...core.forges.pulls import Pull
from ...core.forges.settings import Forge
from .http import ForgeClient, ForgeRefused


class _User(Struct):
    login: str


class _Written(Struct, kw_only=True):
    id: int
    # It is null once the account has been deleted.
    user: _User | None = None
    body: str | None = None

    @property
    def author(self) -> str:
        return self.user.login if self.user else "ghost"


class _BranchHead(Struct):
    sha: str


class _Pull(_Written, kw_only=True):
    number: int
    state: str
    head: _BranchHead
    merged_at: str | None = None
    merge_commit_sha: str | None = None


class _Label(Struct):
    name: str = ""


class _Issue(_Written, kw_only=True):
    number: int
    title: str
    labels: list[_Label | str] = []
    pull_request: object = None


class _Review(_Written, kw_only=True):
    state: str
    dismissed: bool = False
    comments_count: int = 0


class _LineComment(_Written, kw_only=True):
    path: str
    diff_hunk: str = ""
    pull_request_review_id: int | None = None


class _Status(Struct):
    context: str
    # GitHub calls it `state`, and Gitea `status`.
    state: str = ""
    status: str = ""
    description: str | None = None
    target_url: str | None = None


class _Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _Run(Struct):
    name: str | None = None
    conclusion: str | None = None
    html_url: str | None = None
    output: _Output | None = None


def _failed_check(commit: str, name: str, *details: str | None) -> Feedback:
    text = "\n".join(filter(None, (f"{name}, on {commit[:12]}", *details)))
    return Feedback(f"check/{commit}/{name}", "check_failed", "", text)


class ForgeApi(ABC):
    # The part of a pull request's address between the repository and the number.
    pull_path: str

    def __init__(self, session: aiohttp.ClientSession, forge: Forge) -> None:
        self.forge = forge
        site, self._owner, name = forge.repository.rsplit("/", 2)
        api = URL((forge.api_url or self._api_of(site)).rstrip("/"))
        self.client = ForgeClient(session, forge, str(api / "repos" / self._owner / name))

    @abstractmethod
    def _api_of(self, site: str) -> str: ...

    @abstractmethod
    async def find_pull(self, branch: str, target: str) -> Pull | None:
        """The branch's pull request, in whatever state."""

    @abstractmethod
    async def _line_comments(self, number: int, reviews: list[_Review]) -> list[_LineComment]: ...

    async def try_access(self) -> None:
        await self.client.get("", dict[str, object])

    async def pull(self, number: int) -> Pull:
        return self._shown(await self.client.get(f"/pulls/{number}", _Pull))

    async def open_pull(self, branch: str, target: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": target, "title": title, "body": body}
        return self._shown(await self.client.send("POST", "/pulls", fields, _Pull))

    async def close_pull(self, number: int) -> Pull:
        path = f"/pulls/{number}"
        return self._shown(await self.client.send("PATCH", path, {"state": "closed"}, _Pull))

    def _shown(self, it: _Pull) -> Pull:
        page = f"{self.forge.repository}/{self.pull_path}/{it.number}"
        # Before a merge, GitHub's `merge_commit_sha` is that of a trial.
        if it.merged_at:
            merge_commit = it.merge_commit_sha or it.head.sha
            return Pull(it.number, page, "merged", it.head.sha, it.author, merge_commit)
        state = it.state == "open"
        return Pull(it.number, page, "open" if state else "closed", it.head.sha, it.author)

    async def comments(self, number: int) -> list[Feedback]:
        """What was said in the thread, in reviews, and on lines. A draft review is left out."""
        every_review = await self.client.every(f"/pulls/{number}/reviews", _Review)
        reviews = [it for it in every_review if it.state != "PENDING"]
        found = [
            Feedback(f"comment/{it.id}", "comment", it.author, it.body or "")
            for it in await self.client.every(f"/issues/{number}/comments", _Written)
        ]
        for review in reviews:
            identity, text = f"review/{review.id}", review.body or ""
            if review.state == "APPROVED":
                found.append(Feedback(identity, "approval", review.author, text))
            elif not (review.dismissed or review.state in ("DISMISSED", "REQUEST_REVIEW")):
                found.append(Feedback(identity, "comment", review.author, text))
        drafts = {it.id for it in every_review if it.state == "PENDING"}
        for it in await self._line_comments(number, reviews):
            if it.pull_request_review_id not in drafts:
                # A hunk ends at the line that the comment is on.
                lines = "\n".join(it.diff_hunk.splitlines()[-4:])
                text = f"{it.body}\n\nThat is about the last of these lines of {it.path}:\n{lines}"
                found.append(Feedback(f"line/{it.id}", "comment", it.author, text))
        return [it for it in found if it.text.strip()]

    async def failed_checks(self, commit: str) -> list[Feedback]:
        return [
            _failed_check(commit, it.context, it.description, it.target_url)
            for it in await self.client.every(f"/commits/{commit}/status", _Status, "statuses")
            if (it.state or it.status) in ("failure", "error")
        ]

    async def labelled_issues(self) -> list[LabelledIssue]:
        """Oldest first. Gitea ignores a label that does not exist, so each issue is checked."""
        label = self.forge.label.lower()
        found = await self.client.every("/issues", _Issue, state="open", labels=self.forge.label)
        return [
            LabelledIssue(it.number, it.author, it.title, it.body or "")
            for it in sorted(found, key=lambda it: it.number)
            if it.pull_request is None
            and label in ((x if isinstance(x, str) else x.name).lower() for x in it.labels)
        ]


class GitHub(ForgeApi):
    pull_path = "pull"

    def _api_of(self, site: str) -> str:
        host = URL(site).host or ""
        if host == "github.com" or host.endswith(".ghe.com"):
            return f"https://api.{host}"
        return f"{site}/api/v3"

    async def find_pull(self, branch: str, target: str) -> Pull | None:
        head = f"{self._owner}:{branch}"
        found = await self.client.every("/pulls", _Pull, state="all", head=head)
        return self._shown(found[0]) if found else None

    async def _line_comments(self, number: int, reviews: list[_Review]) -> list[_LineComment]:
        return await self.client.every(f"/pulls/{number}/comments", _LineComment)

    async def failed_checks(self, commit: str) -> list[Feedback]:
        try:
            runs = await self.client.every(f"/commits/{commit}/check-runs", _Run, "check_runs")
        except ForgeRefused as refusal:
            if refusal.status != 403:
                raise
            # A token that may not read checks may still read the runs of GitHub Actions.
            runs = await self.client.every("/actions/runs", _Run, "workflow_runs", head_sha=commit)
        found = await super().failed_checks(commit)
        for it in runs:
            if it.conclusion in ("failure", "timed_out"):
                said = it.output or _Output()
                details = it.html_url, said.title, said.summary, said.text
                found.append(_failed_check(commit, it.name or "A workflow", *details))
        return found


class Gitea(ForgeApi):
    pull_path = "pulls"

    def _api_of(self, site: str) -> str:
        return f"{site}/api/v1"

    async def find_pull(self, branch: str, target: str) -> Pull | None:
        path = f"/pulls/{quote(target, safe='')}/{quote(branch)}"
        try:
            return self._shown(await self.client.get(path, _Pull))
        except ForgeRefused as refusal:
            if refusal.status != 404:
                raise
            return None

    async def _line_comments(self, number: int, reviews: list[_Review]) -> list[_LineComment]:
        found = []
        for review in reviews:
            if review.comments_count:
                path = f"/pulls/{number}/reviews/{review.id}/comments"
                found += await self.client.get(path, list[_LineComment])
        return found


def connect(session: aiohttp.ClientSession, forge: Forge) -> ForgeApi:
    return GitHub(session, forge) if forge.type == "github" else Gitea(session, forge)
