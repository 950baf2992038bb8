"""One look at a bot's forge: it pushes what is owed, and brings back what is new."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from ...core.forges.feedback import Feedback, untaken
from ...core.forges.issues import TakeIssue, issue_key
from ...core.forges.pulls import BeginPush, Pull, RecordPull, RecordRefusal
from ...core.forges.rows import ISSUES, PULL_REQUESTS, TAKEN, PullRequest, forge_branch
from ...core.kernel import ids
from ...core.kernel.reader import Disk
from ...core.kernel.world import Change
from ...core.merge_requests.rows import MERGE_REQUEST, MERGE_REQUESTS, MergeRequest
from ...core.tickets.rows import BINDINGS
from ...tools.git import remote
from .api import ForgeApi
from .http import ForgeRefused, Unavailable

MAX_TITLE_CHARACTERS = 250
# Any more wait for the next look.
ISSUES_AT_ONCE = 20


class ForgeLook:
    def __init__(
        self,
        api: ForgeApi,
        bot: str,
        workspace: Path,
        disk: Disk,
        ask: Callable[[Change], Awaitable[Any]],
    ) -> None:
        self._api, self._bot, self._workspace = api, bot, workspace
        self._disk, self._ask = disk, ask
        self._forge, self._repository = api.forge, api.forge.repository

    async def make(self, tries_access: bool) -> None:
        """Raises Unavailable if the forge as a whole cannot be used."""
        self._api.client.begin_look()
        try:
            if tries_access:
                await self._api.try_access()
            for row in self._disk.live_rows(PULL_REQUESTS):
                if (row.bot, row.repository) == (self._bot, self._repository):
                    await self._follow(row)
            if self._forge.label:
                await self._take_issues()
        except ForgeRefused as refusal:
            raise Unavailable(refusal.summary, needs_owner=True) from None

    async def _follow(self, row: PullRequest) -> None:
        """Follow one pull request, so that its trouble holds up no other."""
        place, merge = (row.id, self._repository), self._disk.need(MERGE_REQUESTS, row.id)
        try:
            await self._bring_in_step(row, merge)
        except ForgeRefused as refusal:
            # Abandoning the work is the way out when its pull request has been deleted.
            if refusal.status == 404 and merge.state != "open":
                await self._ask(RecordPull(*place, None))
            else:
                await self._ask(RecordRefusal(*place, str(refusal)))
        except remote.RemoteFailed as failure:
            await self._ask(RecordRefusal(*place, str(failure), failure.has_diverged))

    async def _bring_in_step(self, row: PullRequest, merge: MergeRequest) -> None:
        api, branch, place = self._api, forge_branch(merge), (row.id, self._repository)
        pull = await (api.pull(row.number) if row.number else api.find_pull(branch, merge.target))
        if merge.state != "open" and pull and pull.state == "open":
            pull = await api.close_pull(pull.number)
        is_wanted = merge.state == "open" and (pull is None or pull.state == "open")
        if is_wanted and row.owed and (commit := await self._ask(BeginPush(*place))):
            await remote.push(self._forge, self._workspace, commit, branch)
            pull = pull or await api.open_pull(branch, merge.target, *self._wording(merge))
            await self._ask(RecordPull(*place, pull, pushed=commit))
        elif is_wanted and pull:
            await self._ask(RecordPull(*place, pull, feedback=await self._feedback(row, pull)))
        else:
            await self._ask(RecordPull(*place, pull))

    async def _feedback(self, row: PullRequest, pull: Pull) -> tuple[Feedback, ...]:
        # The token may be a listed person's own, and then that account's comments are theirs.
        found = [
            it
            for it in await self._api.comments(pull.number)
            if it.author != pull.author or self._forge.lists(it.author)
        ]
        # Just after a push, the forge may still give the commit before it as the head.
        if pull.head == row.pushed:
            found += await self._api.failed_checks(pull.head)
        return tuple(untaken(self._disk, row.id, tuple(found)))

    def _wording(self, merge: MergeRequest) -> tuple[str, str]:
        """The forge may be public, so the ticket's text and the reviews stay with the Host."""
        name = ids.public(MERGE_REQUEST, merge.id)
        title = " ".join(self._disk.text(merge.assignment).split())[:MAX_TITLE_CHARACTERS]
        body = f"Written by the bot {merge.bot} and reviewed by a model, as {name} in Wakeful."
        binding = self._disk.get(BINDINGS, merge.assignment)
        issue = self._disk.get(ISSUES, binding.ticket) if binding else None
        if issue and issue.repository == self._repository:
            body += f"\n\nCloses #{issue.number}"
        return title or name, body

    async def _take_issues(self) -> None:
        new = [
            it
            for it in await self._api.labelled_issues()
            if not self._disk.get(TAKEN, issue_key(self._repository, it.number))
        ]
        for issue in new[:ISSUES_AT_ONCE]:
            await self._ask(TakeIssue(self._bot, self._repository, issue))
