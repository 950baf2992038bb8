"""The owner starts held work, and approves one commit, from the console."""

from support.daemon import until
from support.plain_browser import Visitor
from support.repositories import repository
from support.scenarios.coding import coding


def form_with(page, label):
    button = next(it for it in page.select("form button") if it.text.startswith(label))
    return button.find_parent("form")["id"]


def test_held_work_is_started_and_its_diff_approved(daemon, model, tmp_path):
    work = {"workspace": str(repository(tmp_path / "repo")), "tickets": {"check": "ls greet.sh"}}
    daemon.configure(ada={"extends": "coder", **work})
    model.script = coding
    id = daemon.start().post("/v1/tickets", title="Greet")["id"]
    daemon.post(f"/v1/tickets/{id}/condition", state="required", expected_version=1)
    daemon.post(f"/v1/tickets/{id}/edit", title="Greet all", expected_version=2)
    daemon.post(f"/v1/tickets/{id}/delegations", bot="ada")
    until(lambda: daemon.items("/v1/alerts"))
    visitor, page = Visitor(daemon), f"/tickets/{id}"
    visitor.submit(page, form_with(visitor.read(page), "Start even if"), despite_check="true")
    commit = until(lambda: daemon.get(f"/v1/tickets/{id}")["awaited_merge"])["commit"]
    path = f"/merge-requests/{daemon.items('/v1/merge-requests')[0]['id']}"
    card = visitor.read("/").find(id=f"awaited-{id}")
    assert "+echo hello, world" in card.find("pre").text
    visitor.submit("/", form_with(card, f"Approve {commit[:7]}"), state="met")
    until(lambda: daemon.get(f"/v1{path}")["state"] == "merged")
    history = visitor.read(f"/tickets/{id}").find(id="history").text
    assert "As it was" in history and f"met for commit {commit[:12]}" in history
