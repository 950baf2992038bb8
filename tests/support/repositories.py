"""A real git repository, and a Rig whose git work and file tools really run."""

import asyncio
import subprocess
from pathlib import Path

from support import system_programs
from support.rig import Rig, report

from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.merge_requests.git_jobs import EndGitJob
from wakeful.core.merge_requests.rows import MERGE_REQUESTS
from wakeful.core.merge_requests.trials import TrialOwed
from wakeful.core.merge_requests.views import show_merge_request
from wakeful.core.tickets.cases import CreateTicket
from wakeful.core.tickets.delegations import Delegate
from wakeful.core.turns import tool_results
from wakeful.core.turns.effects import RunTool
from wakeful.models.scripted import call
from wakeful.tools.base import TurnWorkplace
from wakeful.tools.git.work import GitWork, TrialWork

OWNER = ("-c", "user.name=Owner", "-c", "user.email=owner@example.com")
PLAIN = ("-c", "core.hooksPath=/dev/null", "-c", "commit.gpgSign=false")


def git(folder, *words):
    command = [system_programs.program("git"), *OWNER, *PLAIN, *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.rstrip()


def commit(folder, **files):
    for name, text in files.items():
        (folder / name).write_text(text)
    git(folder, "add", *files)
    git(folder, "commit", "-qm", "the owner's")
    return git(folder, "rev-parse", "HEAD")


def repository(folder, *options):
    folder.mkdir()
    git(folder, "init", "-qb", "main", *options)
    commit(folder, greeting="hello\n", notes="one\n")
    return folder


class Workshop(Rig):
    """ada holds a ticket, and her coder is at its first step in a clone of `repo`."""

    def __init__(self, path, settings=None, git_options=(), start=True, **profile):
        self.repo = repository(path / "repo", *git_options)
        ada = {"extends": "coder", "workspace": str(self.repo)} | profile
        super().__init__(path / "home", settings, ada=ada)
        self.ticket = self.do(CreateTicket("Greet the world", "Say hello, world.", by=THE_OWNER))
        self.delegation = self.do(Delegate(self.ticket.id, "ada", "", None, by=THE_OWNER))
        if start:
            self.coder = self.start_coder()
            self.answer("started")
            self.chores()
            self.clone = self.path / self.merge_request.clone

    def trials(self):
        """Try the target for each Delegation that waits for that."""
        while owed := [it for it in self.effects if isinstance(it, TrialOwed)]:
            self.effects = [it for it in self.effects if it != owed[0]]
            self.do(asyncio.run(TrialWork(self.setup.home, owed[0].trial).try_target()))

    def start_coder(self):
        self.trials()
        task = {"title": "greet", "instructions": "Greet the world.", "flow": "coder-review"}
        made = self.use("create_assignment", **task, delegation_id=self.delegation.id)
        return made["assignment_id"]

    @property
    def merge_request(self):
        rows = self.disk.rows[MERGE_REQUESTS]
        return show_merge_request(self.disk, rows[max(rows)])

    @property
    def reviewer(self):
        return self.merge_request.reviews[-1].reviewer_id

    def work_on(self, merge):
        return asyncio.run(GitWork(self.setup.home, merge).do_git_job())

    def chores(self, until=None):
        """Do each git job that the rules say is owed, up to one of the kind `until`."""
        while owed := [it for it in self.effects if hasattr(it, "merge")]:
            merge = owed[0].merge
            if merge.chore == until:
                return merge
            self.effects = [it for it in self.effects if it != owed[0]]
            self.do(EndGitJob(merge.id, merge.chore_seq, self.work_on(merge)))
        return None

    def run(self, tool, who, /, **arguments):
        """Call an outside tool. Gives its result, or None if the Turn ended with it."""
        self.answer(call(tool, **arguments), who)
        order = self.order(who)
        assert isinstance(order, RunTool), order
        turn = order.turn
        place = TurnWorkplace(
            home=order.home,
            bot=turn.bot,
            conversation=turn.conversation,
            role=turn.role,
            workspace=Path(order.workspace),
            turn=turn,
            disk=self.disk,
        )
        try:
            self.result(asyncio.run(order.tool.run(place, order.arguments)), who)
        except Refusal as refusal:
            self.result(tool_results.failure(refusal), who)
        return self.ask(who).results[-1] if self.order(who) else None

    def submit(self, **files):
        for path, content in files.items():
            self.run("write_file", self.coder, path=path, content=content)
        return self.run("move_flow", self.coder, transition="submit", note="Greet the world")

    def judge(self, verdict, findings="as read"):
        self.answer(call("give_verdict", verdict=verdict, findings=findings), self.reviewer)

    def hand_off(self):
        """The coder reports and ends. ada is left in the Turn that this wakes."""
        self.answer(report("completed"), self.coder)
        self.answer("handed off", self.coder)

    def approved(self, **files):
        assert self.submit(**files or {"greeting": "hello, world\n"}) is None
        self.judge("approved")
        self.hand_off()
        return self

    def ask_merge(self, commit=None):
        commit = commit or self.merge_request.commit or "0" * 12
        named = {"assignment_id": self.coder, "delegation_id": self.delegation.id}
        return self.use("merge", **named, commit=commit)

    def merge(self, until=None):
        assert "error" not in self.ask_merge()
        self.answer("asked")
        return self.chores(until)
