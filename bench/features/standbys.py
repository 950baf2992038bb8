"""A journal in PostgreSQL: moving it, building a copy, erasing, and requests through a standby."""

from contextlib import ExitStack

import pytest
from support.daemon import ModelServer
from support.postgres import Peer, running_postgres

from ..history import BOTS, build
from ..measure import disk_folder, once_ms, typical_ms
from ..scratch import command

SIZE = "1,000 Facts in PostgreSQL, two Hosts"


def run(scale: int) -> dict[str, float]:
    with ExitStack() as parts:
        try:
            url = parts.enter_context(running_postgres(syncs=True)).url()
        except pytest.skip.Exception:
            return {}
        folder, model = parts.enter_context(disk_folder()), parts.enter_context(ModelServer())
        parts.callback(model.shutdown)
        leader, standby = hosts = [Peer(folder / name, model, url) for name in ("one", "two")]
        build(leader.home, 1000 * scale, 100 * scale)
        for host in hosts:
            host.configure(**BOTS)
            parts.callback(host.kill)
        figures = {
            "journal move postgres, command": once_ms(
                command, leader, "journal", "move", "postgres"
            ),
            "serve until it leads, command": once_ms(leader.start),
            "serve on an empty disk until ready, command": once_ms(standby.start),
        }
        bot = next(iter(BOTS))
        figures["forget a Conversation, command"] = once_ms(
            command, leader, "forget", "--bot", bot, "--conversation", "dm"
        )
        for role, host in ("leader", leader), ("standby", standby):
            figures[f"a read at the {role}, HTTP"] = typical_ms(host.get, f"/v1/bots/{bot}")
            figures[f"a message at the {role}, HTTP"] = typical_ms(host.send, "hello", bot)
        figures["handover, command"] = once_ms(command, standby, "handover")
        leader.stop()
        standby.stop()
        return figures | {
            "journal move local, command": once_ms(command, leader, "journal", "move", "local")
        }
