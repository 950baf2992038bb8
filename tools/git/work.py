"""Cloning, submitting, checking and merging for one merge request, all of it in the sandbox."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec import json

from ...core.errors import Refusal
from ...core.forges.rows import forge_branch
from ...core.kernel.caller import Caller
from ...core.kernel.vocabulary import HOST
from ...core.merge_requests import git_jobs
from ...core.merge_requests.reviews import SubmittedCommit
from ...core.merge_requests.rows import MergeRequest, Trial, folder_of, review_folder
from ...core.merge_requests.trials import EndTrial
from ...core.settings.home import Home
from ...core.settings.setup import digest_of
from ..base import Workplace
from ..sandbox import runner as sandbox
from ..sandbox.process import ProcessResult
from . import remote, scripts
from .environment import QUOTED_CHARACTERS, Environment, SetupFailed, how_it_failed
from .folders import remove_tree

MAX_PACK_BYTES = 256 << 20
MAX_DIFF_BYTES = 4 << 20
# The shell's exit codes for a program that cannot be run, or is not there.
_NOT_RUN = (126, 127)
_PRELUDE = 'set -eu\nfail() { echo "$*" >&2; exit 1; }\n'
# These outrank a repository's own config.
_CONFIG = {
    "core.hooksPath": "/dev/null",
    "core.fsmonitor": "false",
    "core.attributesFile": "/dev/null",
    "core.excludesFile": "/dev/null",
    "core.fsync": "all",
    "core.quotePath": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
    "fetch.recurseSubmodules": "false",
    "protocol.version": "2",
}
_ENV = scripts.only_config(_CONFIG) | {"GIT_NO_REPLACE_OBJECTS": "1"}
# One job at a time moves the branches that a repository has from its forge.
_FETCHING: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()
# A bot has one trial at a time, however many tickets it is given at once.
_TRYING: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


class GitFailed(Refusal):
    def __init__(self, said: str, exit_code: int) -> None:
        super().__init__("conflict", said.strip()[-QUOTED_CHARACTERS:] or f"exit code {exit_code}")
        self.exit_code = exit_code


class GitWork:
    def __init__(self, home: Home, merge: MergeRequest) -> None:
        self._home, self._merge = home, merge
        self._profile = home.profile(merge.bot)
        self._repository = Path(self._profile.workspace)
        self._clone = home.path / folder_of(merge.assignment, "work")
        self._trial = home.path / folder_of(merge.assignment, "merge")
        # Each script gets these variables, unless its caller overrides them.
        self._values = {
            "repository": str(self._repository),
            "branch": merge.branch,
            "heads": remote.FORGE_HEADS if self._profile.tickets.forge else "refs/heads",
            "target": merge.target or self._profile.tickets.target,
            "commit": merge.commit,
            "base": merge.base,
        }

    async def do_git_job(self) -> git_jobs.GitJobResult:
        steps = {
            "clone": self._make_clone,
            "check": self._check,
            "land": self._land,
            "return": self._return,
            "remove": self._remove,
        }
        assert self._merge.chore
        try:
            return await steps[self._merge.chore]()
        except (Refusal, OSError) as error:
            return git_jobs.GitJobFailed(str(error))

    async def submit(self, message: str, published: Sequence[str]) -> SubmittedCommit:
        """Commit the clone's files, bring that to the repository, and check it out for review.

        `published` has the approved commits that a forge has, or is about to be given.
        """
        commit = await self._commit(message)
        # The profile may have gained its forge since the clone was made.
        if not await self._has_target() and (why := await self._fetch_from_forge()):
            raise Refusal("unavailable", why)
        await self._transfer_commits(self._clone, commit, self._merge.base)
        commit = await self._fold(commit, published)
        printed = await self._git(self._repository, scripts.PROPOSE, commit=commit)
        base, _, diff = printed.partition("\n")
        if not diff:
            raise Refusal("conflict", f"nothing differs from {self._merge.target} yet")
        folder = self._home.path / review_folder(self._merge.assignment, commit)
        # An environment holds its checkout's path, so this one is made in place and then marked.
        if not (folder / ".git" / "wakeful-ready").exists():
            await self._check_out(folder, commit)
            await self._set_up(folder, commit)
            await self._run(folder, ": > .git/wakeful-ready", {})
        return SubmittedCommit(commit, base, diff)

    async def _make_clone(self) -> git_jobs.GitJobResult:
        self._repository.mkdir(mode=0o700, parents=True, exist_ok=True)
        if why := await self._fetch_from_forge():
            return git_jobs.Unfit(why)
        target, base = (await self._git(self._repository, scripts.FIND_TARGET)).split()
        self._values |= {"target": target, "base": base}
        await self._check_out(self._clone, base)
        try:
            await self._set_up(self._clone, base, is_target=True)
            command = self._profile.tickets.check
            if not command or self._pass_mark(base).exists():
                return git_jobs.Cloned(target, base)
            if self._trial != self._clone:
                await self._check_out(self._trial, base)
                await self._set_up(self._trial, base, is_target=True)
        except SetupFailed as failure:
            return git_jobs.Unfit(f"On {target}, {failure}")
        ran = await self._run_check()
        await asyncio.to_thread(remove_tree, self._trial)
        failing, has_run = how_it_failed(command, ran), ran.exit_code not in _NOT_RUN
        if failing and not self._merge.despite_check:
            return git_jobs.Unfit(f"On {target}, the check {failing}", has_run)
        return git_jobs.Cloned(target, base, failing)

    def _pass_mark(self, base: str) -> Path:
        """A file that is there if the bot's last trial passed on this commit and settings."""
        tried = base, self._profile.tickets, self._profile.sandbox, self._profile.workspace
        name = f"{self._merge.bot}.passed.{digest_of(json.encode(tried))}"
        return self._home.path / "environments" / name

    async def _set_up(self, folder: Path, commit: str, *, is_target: bool = False) -> None:
        if setup := self._profile.tickets.project_setup:
            environment = Environment(self._place(folder), setup, self._run)
            check_out = partial(self._check_out, commit=commit)
            await environment.provide(folder, check_out, is_target=is_target)

    async def _run_check(self) -> ProcessResult:
        argv = ["/bin/sh", "-c", self._profile.tickets.check]
        return await sandbox.run(self._place(self._trial), argv)

    async def _check(self) -> git_jobs.GitJobResult:
        if (commit := await self._commit("Keep work done after the review")) != self._merge.commit:
            return git_jobs.Outgrown(commit)
        if why := await self._fetch_from_forge():
            return git_jobs.GitJobFailed(why)
        if await self._git(self._repository, scripts.FIND_REWRITE):
            return git_jobs.GitJobFailed(
                f"{self._merge.target} does not have {self._merge.base[:12]}, where the reviewed"
                " diff starts, so this would bring in commits that no review showed. Abandon it"
                " and start again."
            )
        if await self._has_foreign_commits():
            return git_jobs.Rejected("someone else pushed to its branch on the forge.")
        onto, merged, conflicts = await self._try_merge()
        if conflicts:
            names = ", ".join(conflicts)[:QUOTED_CHARACTERS]
            return git_jobs.Rejected(f"it conflicts with {self._merge.target} in {names}.")
        # The check runs the coder's code in that folder, so the merge leaves it first.
        await self._transfer_commits(self._trial, merged, onto)
        if command := self._profile.tickets.check:
            await self._set_up(self._trial, merged)
            if failing := how_it_failed(command, await self._run_check()):
                return git_jobs.Rejected(f"on the merged tree, {failing}")
        return git_jobs.CheckPassed(onto, merged)

    async def _land(self) -> git_jobs.GitJobResult:
        values = {"onto": self._merge.onto, "merge": self._merge.merge_commit}
        landing = asyncio.create_task(self._run(self._repository, scripts.LAND, values))
        try:
            await asyncio.shield(landing)
        except asyncio.CancelledError:
            # A Host that stops cleanly leaves no lock in the owner's repository.
            await asyncio.gather(landing, return_exceptions=True)
            raise
        except GitFailed as failure:
            if failure.exit_code != scripts.OVERTAKEN:
                raise
            return git_jobs.Overtaken()
        return git_jobs.Landed()

    async def _return(self) -> git_jobs.GitJobResult:
        if await self._has_foreign_commits():
            self._values["target"] = forge_branch(self._merge)
        onto, merged, _ = await self._try_merge()
        values = {"trial": str(self._trial), "onto": onto, "merge": merged}
        await self._run(self._clone, scripts.TAKE_MERGE, values, shown=[self._trial])
        return git_jobs.Returned(self._values["target"])

    async def _remove(self) -> git_jobs.GitJobResult:
        await asyncio.to_thread(remove_tree, self._clone.parent)
        return git_jobs.Removed()

    async def _fetch_from_forge(self) -> str:
        """While the forge is down, work goes on from the last fetch. If there was none, says so."""
        if not (forge := self._profile.tickets.forge):
            return ""
        if not self._values["target"]:
            found = await self._git(self._repository, scripts.FIND_TARGET, heads="refs/heads")
            self._values["target"] = found.split()[0]
        folder, branch = self._clone.with_name("fetched"), forge_branch(self._merge)
        await asyncio.to_thread(remove_tree, folder)
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir()
        async with _FETCHING.setdefault(self._repository, asyncio.Lock()):
            try:
                await remote.fetch(forge, self._repository, folder, self._values["target"], branch)
            except Refusal as refusal:
                if await self._has_target():
                    return ""
                return f"So far nothing could be fetched from {forge.repository}: {refusal}"
            values = {"fetched": str(folder), "branch": branch}
            await self._run(self._repository, remote.KEEP_FETCHED, values, shown=[folder])
        return ""

    async def _has_target(self) -> bool:
        """False only if the target has yet to be fetched from a forge."""
        try:
            if self._profile.tickets.forge:
                await self._git(self._repository, scripts.FIND_TARGET)
        except GitFailed:
            return False
        return True

    async def _has_foreign_commits(self) -> bool:
        if not self._profile.tickets.forge:
            return False
        branch = forge_branch(self._merge)
        return bool(await self._git(self._repository, remote.FIND_FOREIGN, branch=branch))

    async def _commit(self, message: str) -> str:
        return (await self._git(self._clone, scripts.COMMIT, message=message)).strip()

    async def _fold(self, commit: str, published: Sequence[str]) -> str:
        """A review shows only the last files, so earlier ones must not stay in the history."""
        on_forge = f"{remote.FORGE_HEADS}/{forge_branch(self._merge)}"
        values = {"commit": commit, "published": " ".join([on_forge, *published])}
        printed = await self._run(self._repository, scripts.FOLD, values)
        if not printed:
            return commit
        folded, _, content = printed.partition(b"\n")
        await self._run(self._clone, scripts.TAKE_FOLDED, {}, stdin=content)
        return folded.decode()

    async def _try_merge(self) -> tuple[str, str, list[str]]:
        await self._check_out(self._trial, self._merge.commit)
        message = f"Merge {self._merge.branch} into {self._values['target']}"
        printed = await self._git(self._trial, scripts.TRY_MERGE, message=message)
        onto, merged, *conflicts = printed.splitlines()
        return onto, merged, conflicts

    async def _check_out(self, folder: Path, commit: str) -> None:
        await asyncio.to_thread(remove_tree, folder)
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir()
        await self._run(folder, scripts.CHECK_OUT, {"commit": commit}, shown=[self._repository])

    async def _transfer_commits(self, folder: Path, commit: str, base: str) -> None:
        """Commits leave a clone only as a pack, which git checks as it would a stranger's."""
        values = {"commit": commit, "base": base}
        pack = await self._run(folder, scripts.PACK, values, most_bytes=MAX_PACK_BYTES)
        await self._run(self._repository, scripts.RECEIVE, values, stdin=pack)

    def _place(self, folder: Path) -> Workplace:
        bot, conversation = self._merge.bot, self._merge.conversation
        return Workplace(
            home=self._home, bot=bot, conversation=conversation, role="coder", workspace=folder
        )

    async def _git(self, folder: Path, script: str, **values: str) -> str:
        return (await self._run(folder, script, values)).decode(errors="replace")

    async def _run(
        self,
        folder: Path,
        script: str,
        values: dict[str, str],
        *,
        shown: Sequence[Path] = (),
        stdin: bytes = b"",
        most_bytes: int = MAX_DIFF_BYTES,
    ) -> bytes:
        env = _ENV | self._values | values
        env |= dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), self._merge.bot)
        env["EMAIL"] = f"{self._merge.bot}@wakeful.invalid"
        env["GIT_DEFAULT_HASH"] = "sha256" if len(env["base"]) == 64 else "sha1"
        try:
            ran = await sandbox.run(
                self._place(folder),
                ["/bin/sh", "-c", _PRELUDE + script],
                read_only=shown,
                write_git=True,
                env=env,
                stdin=stdin,
                max_stdout_bytes=most_bytes,
            )
        except Refusal as refusal:
            if refusal.code != "too_large":
                raise
            message = f"the change is over {most_bytes >> 20} MiB; leave out generated files"
            raise Refusal("too_large", message) from None
        if ran.exit_code or ran.timed_out:
            raise GitFailed("git ran out of time" if ran.timed_out else ran.output, ran.exit_code)
        return ran.stdout


class TrialWork(GitWork):
    """Makes a clone as for a coder, runs the check in it, and throws it away."""

    def __init__(self, home: Home, trial: Trial) -> None:
        stand_in = MergeRequest(
            id=trial.id,
            assignment=trial.id,
            task=0,
            bot=trial.bot,
            conversation=trial.conversation,
            created_at=0,
            asked_by=Caller(HOST),
            despite_check=trial.despite_check,
        )
        super().__init__(home, stand_in)
        self._job = trial.job
        self._clone = self._trial = home.path / "clones" / f"trial-{trial.bot}" / "work"

    async def try_target(self) -> EndTrial:
        async with _TRYING.setdefault(self._clone, asyncio.Lock()):
            # A program that the check needs may have gone since, so a trial always runs it.
            for mark in self._pass_mark("").parent.glob(f"{self._merge.bot}.passed.*"):
                mark.unlink()
            ending = await self.do_git_job()
            await self._remove()
            if isinstance(ending, git_jobs.Cloned) and not ending.failing:
                mark = self._pass_mark(ending.base)
                mark.parent.mkdir(mode=0o700, exist_ok=True)
                mark.touch()
        why = ending.why if isinstance(ending, git_jobs.Unfit | git_jobs.GitJobFailed) else ""
        check_ran = isinstance(ending, git_jobs.Unfit) and ending.check_ran
        return EndTrial(self._merge.id, self._job, why, check_ran)
