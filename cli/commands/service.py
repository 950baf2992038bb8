"""`wakeful service`: a systemd unit for this home and this installation."""

import getpass
import math
import os
import re
import sys
from argparse import Namespace
from pathlib import Path

from ...config.home import load_home
from ...core.errors import Mistake
from ..command import argument, command, flag

# A stop needs this much more than `shutdown_seconds`, to commit and close its connections.
STOP_MARGIN_SECONDS = 20

UNIT = """\
# Save as {place}/wakeful.service, then:
#   {systemctl} daemon-reload && {systemctl} enable --now wakeful
# Keys go in the environment file, as NAME=value lines; `chmod 600` it.
[Unit]
Description=Wakeful
{network}
[Service]
Type=notify
{user}ExecStart={program} serve --home {home}
ExecReload={program} reload --home {home}
EnvironmentFile=-{environment}
Environment={path}
# SIGTERM goes to the Host alone, so that the tools under way can finish.
KillMode=mixed
TimeoutStopSec={stop_seconds}
Restart=on-failure
# The first start after an upgrade can take long.
TimeoutStartSec=infinity
RestartSec=5
# A Host that hangs for this long is started again.
WatchdogSec=120
# A tool that is killed for its memory does not stop the Host.
OOMPolicy=continue

[Install]
WantedBy={target}
"""
NETWORK = "Wants=network-online.target\nAfter=network-online.target\n"


@command(
    flag("--user", "a unit for `systemctl --user`"),
    argument("--env-file", metavar="FILE", help="the keys (default: data/environment in the home)"),
)
def service(arguments: Namespace) -> None:
    """Print a systemd unit that waits until the Host is ready."""
    home, is_user = load_home(arguments.home), arguments.user
    environment = Path(arguments.env_file or home.data / "environment").expanduser().absolute()
    program = os.path.abspath(sys.argv[0])
    if re.search(r"""["'\\$]""", program):
        raise Mistake(f"systemd cannot run {program}; install Wakeful under a plainer path")
    unit = UNIT.format(
        place="~/.config/systemd/user" if is_user else "/etc/systemd/system",
        systemctl="systemctl --user" if is_user else "systemctl",
        network="" if is_user else NETWORK,
        user="" if is_user else f"User={_plain(getpass.getuser())}\n",
        program=_quoted(program),
        home=_quoted(str(home.path)).replace("$", "$$"),
        # systemd reads this setting as a pattern, and does not accept quotes in it.
        environment=re.sub(r"[*?[\\]", r"\\\g<0>", _plain(str(environment))),
        path=_quoted(f"PATH={os.environ.get('PATH', os.defpath)}"),
        stop_seconds=math.ceil(home.settings.shutdown_seconds) + STOP_MARGIN_SECONDS,
        target="default.target" if is_user else "multi-user.target",
    )
    print(unit, end="")


def _plain(text: str) -> str:
    if not text.isprintable():
        raise Mistake(f"a unit cannot hold {text!r}; use a path of printable characters")
    return text.replace("%", "%%")


def _quoted(text: str) -> str:
    return '"' + _plain(text).replace("\\", "\\\\").replace('"', '\\"') + '"'
