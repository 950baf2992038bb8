import socket
import subprocess

import pytest
from support import system_programs
from support.rig import write_home

ODD_NAME = 'a "home" 100% $HOME [x] \\ é'


@pytest.mark.parametrize("options", [(), ("--user",)])
def test_systemd_accepts_the_unit_of_an_oddly_named_home(daemon, tmp_path, options):
    home = write_home(tmp_path / ODD_NAME, {"shutdown_seconds": 100})
    unit = daemon.cli("service", "--home", home, *options).stdout
    assert f'serve --home "{tmp_path}/a \\"home\\" 100%% $$HOME [x] \\\\ é"\n' in unit
    assert f'File=-{tmp_path}/a "home" 100%% $HOME \\[x] \\\\ é/data/environment\n' in unit
    assert "\nOOMPolicy=continue\n" in unit and "\nWatchdogSec=" in unit
    assert "TimeoutStopSec=120\n" in unit
    assert ("\nUser=" in unit) == (not options)
    (tmp_path / "wakeful.service").write_text(unit)
    command = [system_programs.program("systemd-analyze"), "verify", tmp_path / "wakeful.service"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0
    assert "wakeful.service" not in checked.stderr


def test_a_path_cannot_add_a_line_to_the_unit(daemon, tmp_path):
    done = daemon.cli("service", "--home", write_home(tmp_path / "a\nUser=root"))
    assert (done.returncode, done.stdout) == (1, "")


def test_the_host_tells_systemd_when_it_is_ready_and_when_it_stops(daemon, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(60)
        daemon.env["NOTIFY_SOCKET"] = "@" + systemd.getsockname()[1:].decode()
        daemon.env["WATCHDOG_USEC"] = "200000"
        daemon.start()
        assert [systemd.recv(100) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
        daemon.process.terminate()
        while (said := systemd.recv(100)) == b"WATCHDOG=1":
            pass
        assert (said, daemon.process.wait(60)) == (b"STOPPING=1", 0)
