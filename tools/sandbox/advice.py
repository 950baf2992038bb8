"""Why the sandbox cannot run on this system, and what to do about it."""

import sys
from pathlib import Path

_WITHOUT = (
    "Or set `sandbox: none` in the bot's profile: its commands then run as your user, and can read "
    "and change all your files, the Host's home and keys among them, and use the network."
)
_INSTALL = (
    "Install it: `apt install bubblewrap`, `dnf install bubblewrap`, `pacman -S bubblewrap` "
    "or `apk add bubblewrap`."
)
_CONTAINER = (
    "This is a container, which by default may not create namespaces. Start it with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined` (Podman: `--security-opt unmask=ALL`)."
)
# Each entry is a kernel setting, the value at which it blocks the sandbox, and the fix.
_SETTINGS = (
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces. As root, write `abi <abi/4.0>, profile bwrap "
        "/usr/bin/bwrap flags=(unconfined) { userns, }` to /etc/apparmor.d/bwrap, and run "
        "`apparmor_parser -r /etc/apparmor.d/bwrap`.",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "User namespaces are off. As root, run `sysctl -w kernel.unprivileged_userns_clone=1`.",
    ),
    (
        "user/max_user_namespaces",
        "0",
        "User namespaces are off. As root, run `sysctl -w user.max_user_namespaces=15000`.",
    ),
)
_OTHERWISE = (
    "Let this user create user, mount, process and network namespaces; under systemd, "
    "remove `RestrictNamespaces=` from the unit."
)


def advice(failure: str | None, root: Path = Path("/")) -> str:
    """`failure` is what bubblewrap said, or None if there is no bubblewrap."""
    if sys.platform != "linux":
        cause = "bubblewrap runs only on Linux. Run the Host in a Linux virtual machine."
    elif failure is None:
        cause = f"bubblewrap (`bwrap`) is not on PATH. {_INSTALL}"
    else:
        cause = f"{failure.strip().rstrip('.')}. {_fix(failure, root)}"
    return f"the sandbox cannot run here: {cause} {_WITHOUT}"


def _fix(failure: str, root: Path) -> str:
    if "Unknown option" in failure:
        return "This bubblewrap is too old. Update it from your distribution, or to 0.10 or later."
    fixes = []
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        fixes.append(_CONTAINER)
    for name, value, fix in _SETTINGS:
        setting = root / "proc/sys" / name
        if setting.exists() and setting.read_text().strip() == value:
            fixes.append(fix)
    return " ".join(fixes) or _OTHERWISE
