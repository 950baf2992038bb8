"""A Host whose forge is down or limits its rate."""

import pytest
from support.daemon import until
from support.repositories import repository
from support.servers.github import TOKEN, GitHub


@pytest.fixture
def github(daemon, tmp_path):
    with GitHub() as server:
        server.start_from(repository(tmp_path / "repo"), tmp_path / "forge.git")
        forge = server.settings | {"label": "bot", "poll_seconds": 0.02}
        daemon.configure(ada={"tickets": {"forge": forge}})
        daemon.env["FORGE_TOKEN"] = TOKEN
        yield server


def test_the_owner_is_told_of_an_outage_and_of_a_long_rate_limit(daemon, github):
    def alerts():
        return daemon.items("/v1/alerts?state=open")

    github.trouble = 503, {}, "Unicorn!"
    github.add("/issues", number=1, title="Greet", labels=[{"name": "bot"}])
    daemon.start()
    assert "503 Service Unavailable" in until(alerts, "an Alert")[0]["text"]
    github.trouble = None
    until(lambda: daemon.items("/v1/tickets") and not alerts(), "the issue to be taken")

    github.trouble = 429, {"Retry-After": "1800"}, "slow down"
    assert "rate limit" in until(alerts, "an Alert")[0]["text"]
    assert daemon.cli("reload").returncode == 0
    assert [status for _, _, status in github.log].count(429) == 1
