"""One Host for a file of tests, each of which gets a bot of its own."""

from itertools import count

import pytest
from support.daemon import Daemon, ModelServer

SETTINGS = {"retry": {"first_seconds": 0.05, "max_seconds": 0.2}}
_NUMBERS = count()


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    model = ModelServer()
    daemon = Daemon(tmp_path_factory.mktemp("host"), model)
    daemon.configure(SETTINGS)
    yield daemon.start()
    daemon.kill()
    model.shutdown()
    model.server_close()
    assert model.faults == []
    assert "Traceback" not in daemon.log.read_text(), daemon.log.read_text()


def new_bot(host, script=None, **profile):
    name = f"bot{next(_NUMBERS)}"
    host.model.script = script or host.model.script
    host.configure(SETTINGS, **{name: profile})
    host.post("/v1/reload")
    return name
