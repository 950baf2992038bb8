import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import uvloop
from support import system_programs
from support.workplaces import call, needs_sandbox, offered, workplace

from wakeful.core.errors import Refusal
from wakeful.tools.builtin import shell
from wakeful.tools.sandbox import git_guard, mounts
from wakeful.tools.sandbox import runner as sandbox
from wakeful.tools.sandbox.advice import advice


@pytest.fixture(autouse=True, scope="module")
def working_sandbox():
    needs_sandbox()


def sh(place, script, **options):
    return uvloop.run(sandbox.run(place, ["bash", "-c", script], **options))


def succeeding(place, *scripts):
    """Those of the scripts that succeed."""
    each = (f"({script}) >/dev/null 2>&1 && echo {n}" for n, script in enumerate(scripts))
    return [scripts[int(n)] for n in sh(place, "\n".join(each)).output.split()]


def test_only_the_workspace_and_a_private_tmp_are_writable(tmp_path):
    place = workplace(tmp_path)
    writes = [f"touch {folder}/made" for folder in (".", "/tmp", "/", "/usr", "/etc", "/dev")]
    assert succeeding(place, *writes, "mount -o remount,rw /usr") == writes[:2]
    assert succeeding(place, "test -e made", "test -e /tmp/made") == ["test -e made"]


def test_the_owners_files_the_systems_secrets_and_the_hosts_processes_are_out_of_sight(tmp_path):
    (tmp_path / "diary").touch()
    paths = [tmp_path / "diary", tmp_path / "home", Path.home(), "/var", "/run"]
    paths += ["/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/etc/environment"]
    place = workplace(tmp_path)
    assert succeeding(place, *(f"test -e {path}" for path in paths)) == []
    assert sh(place, "cat /proc/[0-9]*/comm; true").output == "bwrap\nbash\n"
    assert "CapEff:\t0000000000000000" in sh(place, "cat /proc/self/status").output


def test_not_even_root_may_write_the_kernels_settings(tmp_path):
    assert sh(workplace(tmp_path), "find /proc/sys -type f -writable 2>/dev/null").output == ""


def test_the_owners_folder_stays_hidden_around_a_home_in_the_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", f"{tmp_path}/work/owner")
    place = workplace(tmp_path, home="work/owner/apps/home")
    (tmp_path / "work/owner/apps/diary").touch()
    assert sh(place, "find . -type f").output == ""


def test_a_home_in_the_workspace_can_be_neither_read_nor_changed_nor_moved(tmp_path):
    place = workplace(tmp_path, home="work/a/home")
    tries = ("cat a/home/token", "touch a/home/x", "mv a/home a/b", "mv a b", "umount a/home")
    assert succeeding(place, *tries, "touch a/fine") == ["touch a/fine"]


@pytest.mark.parametrize("workspace", ["all/home/workspaces/ada", "all/home/clones/1"])
@pytest.mark.parametrize("shown", ["all", "link"])
def test_a_read_only_path_never_shows_the_home_around_a_workspace(tmp_path, workspace, shown):
    settings = {"read_only": [str(tmp_path / shown)]}
    place = workplace(tmp_path, home="all/home", workspace=workspace, sandbox=settings)
    (tmp_path / "link").symlink_to("all")
    (tmp_path / "all/tool").touch()
    fine = ["touch made", f"cat {tmp_path}/{shown}/tool"]
    tries = ("cat ../../token", f"cat {tmp_path}/{shown}/home/token", f"touch {tmp_path}/all/x")
    assert succeeding(place, *fine, *tries) == fine


def test_a_home_among_the_systems_programs_is_hidden(tmp_path, monkeypatch):
    monkeypatch.setattr(mounts, "PROGRAMS", (*mounts.PROGRAMS, str(tmp_path / "usr")))
    place = workplace(tmp_path, home="usr/home")
    assert sh(place, f"find {tmp_path}/usr").output == f"{tmp_path}/usr\n{tmp_path}/usr/home\n"


@pytest.mark.parametrize("workspace", ["home", "home/data"])
def test_the_hosts_own_folders_are_no_workspace(tmp_path, workspace):
    with pytest.raises(Refusal, match="the Host's own files"):
        sh(workplace(tmp_path, workspace=workspace), "true")


def test_a_symlink_planted_at_a_read_only_path_shows_nothing(tmp_path):
    (tmp_path / "diary").write_text("private")
    place = workplace(tmp_path, sandbox={"read_only": [f"{tmp_path}/work/tools"]})
    assert sh(place, "ln -s ../diary tools").exit_code == 0
    assert succeeding(place, "cat tools") == []


def test_the_hosts_own_python_in_the_workspace_is_read_only(tmp_path, monkeypatch):
    place = workplace(tmp_path)
    (place.workspace / "venv").mkdir()
    monkeypatch.setattr(sys, "prefix", str(place.workspace / "venv"))
    assert succeeding(place, "ls venv", "touch venv/x", "mv venv old") == ["ls venv"]


def test_a_toolchain_is_on_the_path_and_read_only(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/build").write_text("#!/bin/sh\n")
    (tmp_path / "bin/build").chmod(0o755)
    place = workplace(tmp_path, sandbox={"path": [f"{tmp_path}/bin"]})
    assert succeeding(place, "build", f"touch {tmp_path}/bin/x") == ["build"]


@pytest.mark.parametrize("network", [False, True])
def test_there_is_a_network_only_if_the_profile_allows_it(tmp_path, network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f": </dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        place = workplace(tmp_path, sandbox={"network": network})
        assert (sh(place, connect).exit_code == 0) == network


def test_localhost_and_the_machines_name_are_the_sandboxs_own_loopback(tmp_path, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)  # as in conda's Python
    found = sh(workplace(tmp_path), "getent ahosts localhost; getent ahosts $(uname -n)")
    assert found.exit_code == 0
    assert {line.split()[0] for line in found.output.splitlines()} <= {"127.0.0.1", "::1"}


def test_the_model_is_told_what_is_hidden_and_what_is_shown(tmp_path):
    place = workplace(tmp_path, sandbox={"read_only": ["/srv/docs"], "hosts": ["pypi.org"]})
    description = offered(shell, place)["shell"].description
    assert all(it in description for it in ("/srv/docs", "look missing", "pypi.org"))


def test_with_a_network_the_resolver_and_the_tls_roots_are_the_systems(tmp_path):
    names = ("/etc/resolv.conf", "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/cert.pem")
    paths = list(filter(os.path.exists, names))
    place = workplace(tmp_path, sandbox={"network": True})
    seen = sh(place, f"cat {' '.join(paths)}", max_stdout_bytes=1 << 24).stdout
    assert seen and seen == b"".join(Path(path).read_bytes() for path in paths)


def test_a_reviewer_and_a_read_only_run_cannot_write_the_workspace(tmp_path):
    assert succeeding(workplace(tmp_path, role="reviewer"), "ls", "touch x") == ["ls"]
    assert "Read-only" in sh(workplace(tmp_path), "touch x", writable=False).output


def test_bytes_go_in_and_come_out_apart_from_errors_up_to_a_limit(tmp_path):
    place, data = workplace(tmp_path), bytes(range(256)) * 4096
    (tmp_path / "note").write_text("noted")
    options = {"stdin": data, "read_only": [tmp_path / "note"], "max_stdout_bytes": len(data)}
    outcome = sh(place, f"cat; cat {tmp_path}/note >&2", **options)
    assert (outcome.stdout, outcome.output) == (data, "noted")
    with pytest.raises(Refusal, match="over 100 bytes"):
        sh(place, "yes", max_stdout_bytes=100)


def repository(path, *options):
    subprocess.run([system_programs.program("git"), "init", "-q", *options, path], check=True)


@pytest.mark.parametrize("where", [".", "project", "a/b/c/project"])
@pytest.mark.parametrize("options", [(), ("--template=",)])
def test_with_write_git_a_command_can_commit_but_not_plant_a_hook_or_config(
    tmp_path, where, options
):
    place = workplace(tmp_path, sandbox={"write_git": True})
    repository(place.workspace / where, *options)
    tries = ["touch .git/hooks/pre-commit", "git config core.fsmonitor x", "echo >>.git/config"]
    tries += ["mv .git old", "mv .git/hooks .git/old", "rm .git/config", "mv ../project ../old"]
    fine = ["touch a; git add a; git commit -m a", "echo ../evil >.git/commondir"]
    scripts = [f"cd {where}; {script}" for script in fine + tries]
    assert succeeding(place, *scripts) == scripts[:2]
    assert not (place.workspace / where / ".git/commondir").exists()


def test_hooks_and_config_kept_elsewhere_in_the_workspace_are_read_only_too(tmp_path):
    place = workplace(tmp_path)
    repository(place.workspace, "--template=")
    for folder in ("linked", "tools/hooks"):
        (place.workspace / folder).mkdir(parents=True)
    (place.workspace / "team").touch()
    (place.workspace / ".git/hooks").symlink_to("../linked")
    with open(place.workspace / ".git/config", "a") as config:
        config.write("[core]\nhooksPath = tools/hooks\n[include]\npath = ../team\n")
    tries = ("touch linked/x", "rm .git/hooks", "touch tools/hooks/x", "mv tools t", "echo >team")
    assert succeeding(place, *tries, "touch tools/x") == ["touch tools/x"]


def test_a_git_file_is_read_only_and_a_git_symlink_is_refused(tmp_path):
    place = workplace(tmp_path)
    repository(place.workspace, f"--separate-git-dir={place.workspace}/store")
    assert succeeding(place, "echo >.git", "rm .git", "touch store/hooks/x") == []
    (place.workspace / ".git").unlink()
    (place.workspace / ".git").symlink_to(place.home.path)
    with pytest.raises(Refusal, match="is a symlink"):
        sh(place, "true")


@pytest.mark.parametrize("where", [".", "project", "a/b/c/project"])
def test_by_default_the_owners_repository_can_be_read_and_only_its_files_changed(tmp_path, where):
    place = workplace(tmp_path)
    repository(place.workspace / where)
    fine = [
        "git status",
        "git diff",
        "touch a",
        "git init sub; git -C sub commit --allow-empty -m a",
    ]
    tries = ["echo .. >.git/commondir", "git add sub", "mv .git old", "mv ../project ../old"]
    scripts = [f"cd {where}; {script}" for script in fine + tries]
    assert succeeding(place, *scripts) == scripts[: len(fine)]


def test_a_repository_in_a_repository_is_guarded_and_cannot_be_moved_out_of_reach(tmp_path):
    place = workplace(tmp_path)
    for where in (".", "vendor/lib"):
        repository(place.workspace / where)
    tries = ["touch vendor/lib/.git/hooks/x", "mv vendor node_modules", "mv vendor/lib vendor/b"]
    assert succeeding(place, "touch vendor/lib/a", *tries) == ["touch vendor/lib/a"]


def test_a_folder_that_cannot_be_searched_for_repositories_is_read_only(tmp_path, monkeypatch):
    place, scandir = workplace(tmp_path), os.scandir
    repository(place.workspace / "closed/project")

    def denying(path):  # a file's mode would not stop root
        if str(path).endswith("/closed"):
            raise PermissionError
        return scandir(path)

    monkeypatch.setattr(os, "scandir", denying)
    tries = ["chmod 700 closed", "touch closed/project/.git/hooks/x"]
    assert succeeding(place, "touch a", *tries) == ["touch a"]


@pytest.mark.parametrize("limit", [(git_guard, "MAX_FOLDERS"), (mounts, "MAX_FIXED")])
def test_a_workspace_too_large_to_guard_is_refused(tmp_path, monkeypatch, limit):
    place = workplace(tmp_path)
    for number in range(5):
        (place.workspace / f"group/{number}/.git").mkdir(parents=True)
    monkeypatch.setattr(*limit, 5)
    with pytest.raises(Refusal, match="name a smaller `workspace`"):
        sh(place, "touch ran")
    assert not (place.workspace / "ran").exists()


def test_a_blocked_commit_names_the_setting(tmp_path):
    place = workplace(tmp_path)
    repository(place.workspace)
    assert "write_git" in call(shell, place, "shell", command="touch a; git add a").hint


def test_a_bot_can_commit_in_its_own_folder(tmp_path):
    place = workplace(tmp_path, workspace="home/workspaces/ada")
    repository(place.workspace)
    assert sh(place, "touch a; git add a; git commit -m a").exit_code == 0


@pytest.mark.parametrize(
    ("script", "cause"),
    [(None, "apt install bubblewrap"), ("echo 'bwrap: No permissions' >&2; exit 1", "No permis")],
)
def test_without_a_working_sandbox_nothing_runs(tmp_path, monkeypatch, script, cause):
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    place, trouble = workplace(tmp_path), sandbox.trouble()
    assert cause in trouble and "`sandbox: none`" in trouble
    with pytest.raises(Refusal) as refused:
        sh(place, "touch ran")
    assert str(refused.value) == trouble and not (place.workspace / "ran").exists()


@pytest.mark.parametrize(
    ("file", "value", "fix"),
    [
        (".dockerenv", "", "seccomp=unconfined"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "apparmor_parser"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"),
        ("proc/sys/user/max_user_namespaces", "0\n", "max_user_namespaces=15000"),
        ("proc/sys/user/max_user_namespaces", "9\n", "RestrictNamespaces"),
    ],
)
def test_the_fix_is_the_one_for_this_system(tmp_path, file, value, fix):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(value)
    assert fix in advice("bwrap: failed", tmp_path)


def test_on_macos_the_cause_is_the_system(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "only on Linux" in sandbox.trouble()
