"""Merging: its conditions, the owner's work, conflicts, kills, and a clone's hooks."""

import os
import shutil

import pytest
from support.repositories import Workshop, commit, git
from support.workplaces import needs_sandbox

from wakeful.core.bots.pausing import SetPause
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.merge_requests.merging import Merge
from wakeful.core.tickets.cases import CloseTicket, SetCondition
from wakeful.core.tickets.delegations import ReleaseDelegation


@pytest.fixture(params=["none", "bubblewrap"])
def sandbox(request):
    if request.param != "none":
        needs_sandbox()
    return request.param


def on_main(shop, name="greeting"):
    return git(shop.repo, "show", f"main:{name}")


def test_a_merge_keeps_the_owners_staged_changed_and_new_files(tmp_path, sandbox):
    shop = Workshop(
        tmp_path, sandbox=sandbox, tickets={"check": "grep -x hello greeting || ls later"}
    )
    shop.approved()
    commit(shop.repo, later="the target moved\n")
    for name in ("staged", "notes", "untracked"):
        (shop.repo / name).write_text("mine\n")
    git(shop.repo, "add", "staged")
    before = git(shop.repo, "status", "--short")
    shop.merge()
    assert shop.merge_request.state == "merged", shop.merge_request.trouble
    assert shop.merge_request.merge_commit == git(shop.repo, "rev-parse", "main")
    assert (shop.repo / "greeting").read_text() == "hello, world\n"
    assert git(shop.repo, "status", "--short") == before
    assert 'status="merged"' in shop.ask().news
    assert list((shop.path / "clones").iterdir()) == []


@pytest.mark.parametrize("name", ["greeting", "new", "ignored"])
def test_a_merge_that_would_overwrite_the_owners_work_does_not_happen(tmp_path, name):
    shop = Workshop(tmp_path).approved(**{name: "the coder's\n"})
    (shop.repo / ".git" / "info").mkdir(exist_ok=True)
    (shop.repo / ".git" / "info" / "exclude").write_text("ignored\n")
    (shop.repo / name).write_text("mine\n")
    shop.merge()
    assert (shop.repo / name).read_text() == "mine\n"
    assert (shop.merge_request.state, shop.merge_request.verdict) == ("open", "approved")
    assert name in shop.ask().news
    (shop.repo / name).unlink()
    shop.merge()
    assert on_main(shop, name) == "the coder's"


def test_a_target_that_is_not_checked_out_moves_alone(tmp_path, sandbox):
    shop = Workshop(tmp_path, sandbox=sandbox).approved()
    git(shop.repo, "checkout", "-qb", "elsewhere")
    shop.merge()
    assert on_main(shop) == "hello, world"
    assert (shop.repo / "greeting").read_text() == "hello\n"


def test_a_target_that_is_checked_out_in_another_worktree_stays(tmp_path, sandbox):
    shop = Workshop(tmp_path, sandbox=sandbox).approved()
    git(shop.repo, "checkout", "-qb", "elsewhere")
    git(shop.repo, "worktree", "add", "-q", tmp_path / "other", "main")
    shop.merge()
    assert on_main(shop) == "hello"
    assert "checked out" in shop.merge_request.trouble


def test_a_conflict_returns_to_the_coder_and_is_reviewed_again(tmp_path, sandbox):
    shop = Workshop(tmp_path, sandbox=sandbox).approved()
    commit(shop.repo, greeting="good day\n", later="x\n")
    shop.merge()
    assert "conflicts with main in greeting" in shop.ask(shop.coder).news
    assert "<<<<<<<" in (shop.clone / "greeting").read_text()
    assert on_main(shop) == "good day"
    shop.submit(greeting="good day, world\n")
    assert shop.merge_request.verdict is None
    assert "later" not in shop.use("show_merge_request", shop.reviewer)["text"]
    shop.judge("approved")
    shop.hand_off()
    shop.merge()
    assert (on_main(shop), on_main(shop, "later")) == ("good day, world", "x")
    assert "<<<<<<<" not in git(shop.repo, "log", "-p", "-m", "main")


def test_a_commit_that_was_taken_off_the_target_does_not_come_back_with_a_merge(tmp_path):
    shop = Workshop(tmp_path, start=False)
    commit(shop.repo, leak="a password\n")
    shop.coder = shop.start_coder()
    shop.answer("started")
    shop.chores()
    shop.approved()
    git(shop.repo, "reset", "-q", "--hard", "main^")
    shop.merge()
    assert git(shop.repo, "ls-tree", "--name-only", "main").split() == ["greeting", "notes"]
    assert "no review showed" in shop.ask().news


def test_a_history_that_would_undo_more_than_its_diff_shows_is_not_reviewed(tmp_path):
    shop = Workshop(tmp_path, start=False)
    git(shop.repo, "checkout", "-qb", "side")
    side = commit(shop.repo, guard="on\n")
    git(shop.repo, "checkout", "-q", "main")
    straight = commit(shop.repo, other="x\n")
    git(shop.repo, "merge", "-q", "--no-edit", "side")
    shop.coder = shop.start_coder()
    shop.answer("started")
    shop.chores()
    clone = shop.path / shop.merge_request.clone
    git(clone, "reset", "-q", "--hard", straight)
    git(clone, "merge", "-q", "--no-edit", "-s", "ours", side)
    assert "no one diff" in shop.submit(greeting="hello, world\n")["error"]
    assert shop.merge_request.reviews == []


def test_a_check_that_fails_only_on_the_merged_tree_returns_to_the_coder(tmp_path):
    check = "if [ -e later ]; then echo BROKEN; exit 4; fi"
    shop = Workshop(tmp_path, tickets={"check": check}).approved()
    commit(shop.repo, later="x\n")
    shop.merge()
    assert "exited with 4.\n\nBROKEN" in shop.ask(shop.coder).news
    assert on_main(shop) == "hello"


def test_what_the_check_does_to_its_tree_is_not_merged(tmp_path):
    check = "echo unreviewed > greeting && git -c user.name=x -c user.email=x@x commit -qam x"
    shop = Workshop(tmp_path, tickets={"check": check}).approved()
    shop.merge()
    assert on_main(shop) == "hello, world"


@pytest.mark.parametrize("when", ["before", "during the check"])
@pytest.mark.parametrize("what", ["closed", "released", "approval"])
def test_the_conditions_hold_when_asked_and_after_the_check(tmp_path, what, when):
    shop = Workshop(tmp_path).approved()
    change = {
        "closed": CloseTicket(shop.ticket.id, "not_planned", "no", 1, by=THE_OWNER),
        "released": ReleaseDelegation(shop.delegation.id, 1, by=THE_OWNER),
        "approval": SetCondition(shop.ticket.id, "required", 1, by=THE_OWNER),
    }[what]
    if when == "before":
        shop.do(change)
        assert what in shop.ask_merge()["error"]
    else:
        shop.merge(until="check")
        shop.do(change)
        shop.chores()
        assert what in shop.merge_request.trouble
    assert on_main(shop) == "hello"


def test_a_merge_names_the_commit_that_was_seen(tmp_path):
    shop = Workshop(tmp_path).approved()
    assert shop.ask_merge("0123456789ab")["code"] == "stale"


def test_a_target_that_moves_after_the_check_is_checked_again(tmp_path):
    shop = Workshop(tmp_path, tickets={"check": f"echo ran >> {tmp_path}/runs"}).approved()
    shop.merge(until="land")
    commit(shop.repo, later="x\n")
    shop.chores()
    assert (on_main(shop), on_main(shop, "later")) == ("hello, world", "x")
    assert (tmp_path / "runs").read_text() == "ran\n" * 3, (
        "once on the target, and twice on a merge"
    )


def test_a_pause_holds_a_merge(tmp_path):
    shop = Workshop(tmp_path).approved()
    shop.merge(until="check")
    shop.restart(paused=True)
    shop.chores()
    assert on_main(shop) == "hello"
    shop.do(SetPause("", False, by=THE_OWNER))
    shop.chores()
    assert on_main(shop) == "hello, world"


@pytest.mark.parametrize("chore", ["check", "land", "remove"])
def test_a_chore_whose_outcome_was_lost_is_done_again_to_the_same_end(tmp_path, chore):
    shop = Workshop(tmp_path).approved()
    shop.work_on(shop.merge(until=chore))
    shop.restart()
    shop.chores()
    assert shop.merge_request.state == "merged"
    assert git(shop.repo, "rev-list", "--count", "--merges", "main") == "1"
    assert len(shop.sources(status="merged")) == 1


KILLING_GIT = """#!/bin/sh
case " $* " in *" --ff-only "*) {then}; kill -9 $PPID; exit 1;; esac
exec {git} "$@"
"""
KILLS = {
    "before any file": ":",
    "with a file unlinked": "rm greeting; : > $GIT_INDEX_FILE.lock",
    "with a file empty": ": > greeting; : > $GIT_INDEX_FILE.lock",
    "with one file of two": "echo new > added; : > $GIT_INDEX_FILE.lock",
    "with the ref locked": "{git} read-tree -mu $onto $merge; : > .git/refs/heads/main.lock",
    "after the ref moved": '{git} "$@"',
}


@pytest.mark.parametrize("moment", KILLS)
def test_a_landing_that_was_killed_is_finished(tmp_path, monkeypatch, moment):
    shop = Workshop(tmp_path).approved(greeting="hello, world\n", added="new\n")
    (shop.repo / "notes").write_text("mine\n")
    owed = shop.merge(until="land")
    (fake := tmp_path / "bin" / "git").parent.mkdir()
    script = KILLING_GIT.replace("{then}", KILLS[moment])
    fake.write_text(script.replace("{git}", shutil.which("git")))
    fake.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{fake.parent}:{os.environ['PATH']}")
        shop.work_on(owed)
    assert (shop.repo / ".git" / "index.lock").exists()
    shop.restart()
    shop.chores()
    assert shop.merge_request.state == "merged", shop.merge_request.trouble
    assert git(shop.repo, "status", "--short") == " M notes"
    assert [*(shop.repo / ".git").rglob("*.lock"), *(shop.repo / ".git").glob("wakeful*")] == []


def test_no_hook_filter_or_config_of_the_clone_or_hook_of_the_repository_runs(tmp_path):
    shop = Workshop(tmp_path)
    (program := tmp_path / "program").write_text(f"#!/bin/sh\necho $0 >> {tmp_path}/ran\ncat\n")
    program.chmod(0o755)
    (nested := shop.clone / "nested").mkdir()
    git(nested, "init", "-q")
    commit(nested, file="x")
    git(shop.clone, "add", "nested")
    for folder in (shop.clone, nested):
        for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv"):
            git(folder, "config", key, program)
        (folder / ".gitattributes").write_text("* filter=x diff=x\n")
    for hooks in (shop.clone / ".git" / "hooks", shop.repo / ".git" / "hooks"):
        hooks.mkdir(exist_ok=True)
        for name in ("pre-commit", "post-merge", "reference-transaction", "post-index-change"):
            shutil.copy(program, hooks / name)
    shop.approved()
    commit(shop.repo, greeting="good day\n")
    shop.merge()
    shop.approved()
    shop.merge()
    assert on_main(shop) == "hello, world"
    assert not (tmp_path / "ran").exists()


def test_removals_odd_names_and_a_file_that_became_a_folder_are_merged(tmp_path):
    shop = Workshop(tmp_path, git_options=["--object-format=sha256"])
    (shop.clone / "notes").unlink()
    shop.approved(**{"notes/- é $(x)\n.txt": "odd\n", ".gitignore": "junk\n", "junk": "x"})
    shop.merge()
    assert (shop.repo / "notes" / "- é $(x)\n.txt").read_text() == "odd\n"
    assert not (shop.repo / "junk").exists()


def test_work_that_the_owner_merged_by_hand_counts_as_merged(tmp_path):
    shop = Workshop(tmp_path).approved()
    git(shop.repo, "merge", "-q", shop.merge_request.branch)
    shop.merge()
    assert shop.merge_request.state == "merged"
    assert git(shop.repo, "rev-list", "--count", "main") == "2"


def test_the_lock_of_the_owners_own_git_is_left_alone(tmp_path):
    shop = Workshop(tmp_path).approved()
    (lock := shop.repo / ".git" / "index.lock").write_text("DIRC")
    shop.merge()
    assert "another git command" in shop.merge_request.trouble
    assert (lock.read_text(), on_main(shop)) == ("DIRC", "hello")


def test_a_submission_and_a_return_go_on_over_what_a_kill_left(tmp_path):
    shop = Workshop(tmp_path)

    def leave_locks():
        lock = f"refs/heads/{shop.merge_request.branch}.lock"
        for path in (shop.clone / ".git" / "index.lock", shop.clone / ".git" / lock):
            path.touch()
        for path in (shop.repo / ".git" / lock, shop.clone.parent / "merge" / "half"):
            path.parent.mkdir(exist_ok=True)
            path.touch()

    leave_locks()
    shop.approved()
    commit(shop.repo, greeting="good day\n")
    shop.work_on(shop.merge(until="return"))
    leave_locks()
    shop.restart()
    shop.chores()
    assert (shop.clone / "greeting").read_text().count("<<<<<<<") == 1
    shop.approved().merge()
    assert on_main(shop) == "hello, world"


def test_two_merges_into_one_repository_are_each_checked_once_on_top_of_the_last(tmp_path):
    shop = Workshop(tmp_path, tickets={"check": f"echo * >> {tmp_path}/runs"}).approved(a="a")
    first = shop.merge_request
    shop.coder = shop.start_coder()
    shop.answer("started")
    shop.chores()
    shop.approved(b="b")
    shop.do(Merge(first.id, first.commit, by=THE_OWNER))
    shop.merge()
    runs = (tmp_path / "runs").read_text().splitlines()
    assert runs == ["greeting notes", "a greeting notes", "a b greeting notes"]
    assert (on_main(shop, "a"), on_main(shop, "b")) == ("a", "b")


def test_a_shallow_repository_is_cloned_and_merged(tmp_path, sandbox):
    shop = Workshop(tmp_path, start=False, sandbox=sandbox)
    commit(shop.repo, notes="two\n")
    git(tmp_path, "clone", "-q", "--depth=1", shop.repo.rename(tmp_path / "full").as_uri(), "repo")
    shop.coder = shop.start_coder()
    shop.answer("started")
    shop.chores()
    shop.approved().merge()
    assert on_main(shop) == "hello, world"


def test_a_coders_own_commits_from_the_sandboxed_shell_are_kept(tmp_path):
    needs_sandbox()
    shop = Workshop(tmp_path, sandbox="bubblewrap", tools={"shell": "allow"})
    command = f"ls {shop.repo} || (echo hi > greeting && git commit -qam 'Say hi' && git gc -q)"
    assert shop.run("shell", shop.coder, command=command)["exit_code"] == 0
    assert shop.submit() is None
    assert shop.run("shell", shop.reviewer, command="echo x > greeting")["exit_code"] != 0
    shop.judge("approved")
    shop.hand_off()
    shop.merge()
    assert git(shop.repo, "log", "-1", "--format=%an: %s", "main^2") == "ada: Say hi"
