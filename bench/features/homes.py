"""Loading, checking and reloading a home whose bots have the profile that `init` writes."""

from wakeful.config.home import load_home
from wakeful.config.starter import PROFILE

from ..measure import typical_ms
from ..scratch import command, scratch_daemon

SIZE = "100 bots"


def run(scale: int) -> dict[str, float]:
    with scratch_daemon() as daemon:
        for number in range(1, 100 * scale):
            (daemon.home / "bots" / f"bot{number}.yaml").write_text(PROFILE)
        daemon.start()
        return {
            "load a home, library": typical_ms(load_home, daemon.home),
            "check, command": typical_ms(command, daemon, "check"),
            "reload, HTTP": typical_ms(daemon.post, "/v1/reload"),
            "reload, command": typical_ms(command, daemon, "reload"),
            "bot list, HTTP": typical_ms(daemon.items, "/v1/bots"),
        }
