"""Pages and forms, as a browser with no JavaScript has them."""

import re
from base64 import b64encode
from pathlib import Path

from bs4 import BeautifulSoup
from support.daemon import script, until
from support.plain_browser import Visitor
from support.repositories import repository
from support.rig import report, together
from support.scenarios import busy_day
from support.scenarios.needs_you import leave_needs

from wakeful.gateway import app
from wakeful.gateway.console import forms
from wakeful.gateway.console.pages.details import BACKLOG
from wakeful.models.scripted import call, say


def pages(visitor, path, link):
    while path:
        page = visitor.read(path)
        yield page
        path = (found := page.find("a", string=link)) and found["href"]


def test_looking_at_every_screen_writes_nothing_and_each_need_is_settled_in_place(daemon, model):
    daemon.configure(**busy_day.BOTS)
    screens, visitor = busy_day.play(daemon.start()), Visitor(daemon)
    before = daemon.cli("journal", "log", "--json").stdout, len(model.asks)
    links = {a["href"] for path in screens.values() for a in visitor.read(path).select("a[href]")}
    for link in (it for it in links if not it.startswith("#")):
        visitor.read(link.partition("#")[0])
    assert (daemon.cli("journal", "log", "--json").stdout, len(model.asks)) == before
    assert "rule ci-failures" in visitor.read(screens["turn"]).find(id="causes").text
    assert "passive" in visitor.read(screens["source"]).find(id="standing").text

    alerts = daemon.items("/v1/alerts?state=open")
    # The approval, the question, the held bot, and the Alert that speaks for the failed Source.
    assert visitor.read("/").select_one(".count").text == "4" and len(alerts) == 1
    assert all(visitor.read("/").find(id=it["id"]) for it in alerts) and alerts
    approval, (broken,) = daemon.approval(), daemon.items("/v1/bots/grace/inbox")
    asking = daemon.get("/v1" + screens["ticket"])["delegation"]
    model.script = script(say("done"))
    visitor.submit("/", f"decide_approval-{approval['id']}", decision="deny", reason="not yet")
    visitor.submit("/", f"answer_delegation-{asking['id']}", text="410")
    visitor.submit("/", f"retry_source-{broken['id']}")
    daemon.configure(**busy_day.BOTS | {"linus": {}})
    visitor.submit("/", "reload-linus")
    until(lambda: "Nothing needs you" in visitor.read("/").text, "the retry to clear its Alert")
    assert daemon.get(f"/v1/approvals/{approval['id']}")["reason"] == "not yet"
    assert until(lambda: daemon.said(bot="grace")) == ["noted"]

    (schedule,) = daemon.items("/v1/schedules")
    visitor.submit(screens["schedules"], f"cancel_schedule-{schedule['id']}")
    assert "No schedules" in visitor.read(screens["schedules"]).text

    for path, status in (
        ("/bots/nobody/inbox", 404),
        ("/assignments/src_000001", 404),
        ("/turns/turn_999999/draft", 404),
        ("/bots/ada/inbox?pending=x", 400),
        ("/bots/ada?conversation=%ff%00" + "x" * 900, 200),
        ("/bots/ada/transcript?at=turn_0&before=1", 200),
        ("/tickets?q=%3F&tag=none", 200),
    ):
        assert visitor.request(path)[0] == status, path
    back = visitor.read(screens["assignment"] + "?back=//example.com").select_one("a.back")
    assert back["href"].startswith("/bots/ada")


def test_a_form_sent_twice_acts_once_and_a_refused_one_keeps_what_was_typed(daemon):
    visitor = Visitor(daemon.start())
    form = visitor.form("/bots/ada", "send_message-ada") | {"text": "one\r\ntwo é"}
    assert [visitor.request("/bots/ada", form)[0] for _ in range(2)] == [303, 303]
    assert daemon.said("human") == ["one\ntwo é"]
    status, body, _ = visitor.request("/bots/ada", form | {"text": "é" * 600_000})
    assert status == 413

    path = "/tickets/" + daemon.post("/v1/tickets", title="First", body="old")["id"]
    id = "edit_ticket-" + path.rpartition("/")[2]
    edit = visitor.form(path, id) | {"title": "Mine", "body": "</textarea> typed"}
    daemon.post(f"/v1{path}/edit", body="theirs", expected_version=1)
    status, body, _ = visitor.request(path, edit)
    refused = BeautifulSoup(body, "html.parser").find("form", id=id)
    assert status == 409 and refused.parent.has_attr("open")
    assert "theirs" in refused.select_one(".newer").text
    assert refused.textarea.text.strip() == "</textarea> typed"
    visitor.submit(path, id, title="Mine", body="")
    assert daemon.get(f"/v1{path}")["body"] == ""

    file = {"name": "a\r\n.html", "media_type": "text/html", "data": b64encode(b"<p>").decode()}
    (file_id,) = daemon.post("/v1/bots/ada/messages", text="see", files=[file])["file_ids"]
    _, body, headers = visitor.request(f"/files/{file_id}")
    assert (body, headers["Content-Type"]) == (b"<p>", "application/octet-stream")


def test_long_lists_are_paged_whole_and_a_flood_hides_no_report(daemon, model):
    daemon.configure(ada={"policy": busy_day.POLICY})
    steps = [report("progress", f"step {n}.") for n in range(30)]
    model.script = script(*steps, call("shell", command="true"))
    daemon.start().send("DELEGATE")
    job, visitor = daemon.approval()["assignment_id"], Visitor(daemon)
    for n in range(60):
        daemon.post("/v1/bots/ada/events", topic="ci.passed", text=f"run {n}" + "x" * 1000)

    inbox = list(pages(visitor, "/bots/ada/inbox", "Older pending Sources"))
    assert "step 29." in inbox[0].find(id=f"group-{job}").text
    shown = {it["id"] for page in inbox for it in page.select(".group > .source")}
    assert shown == {it["id"] for it in daemon.items("/v1/bots/ada/inbox?state=pending")}
    whole = inbox[0].select_one(".more a")["href"].partition("#")[0]
    assert "x" * 1000 not in inbox[0].text and "x" * 1000 in visitor.read(whole).text

    for n in range(BACKLOG):
        last = daemon.post("/v1/bots/ada/events", topic="ci.passed", text=f"run {n}")
    on_request = visitor.read(f"/sources/{last['id']}").find(id="ask-standing").a["href"]
    assert "passive" in visitor.read(on_request).find(id="standing").text

    first = daemon.items("/v1/bots/ada/inbox", kind="report")[0]["id"]
    entries = [f"entry-{it['seq']}" for it in daemon.items(f"/v1/assignments/{job}/transcript")]
    onward = list(pages(visitor, f"/assignments/{job}?at={first}", "Later steps"))
    assert onward[0].select_one(".here")["id"] == first
    assert [it["id"] for page in onward for it in page.select(".entry")] == entries
    backward = list(pages(visitor, f"/assignments/{job}", "Earlier steps"))[::-1]
    assert [it["id"] for page in backward for it in page.select(".entry")] == entries


def test_a_merge_request_shows_its_flow_diff_and_verdict_and_is_merged(daemon, model, tmp_path):
    model.script, repo = busy_day.answer, repository(tmp_path / "repo")
    screens, visitor = busy_day.code_review(daemon.start(), repo), Visitor(daemon)
    path, flow = screens["merge"], visitor.read(screens["coder"]).select(".path li")
    assert [it.text for it in flow] == ["implement", "review", "hand-off"]
    assert visitor.read(screens["coded"]).find(id="work").find("a", href=path)
    page = visitor.read(path)
    assert "approved" in page.find(id="reviews").text
    changed = [it.text for it in page.select(".removed span, .added span")]
    assert changed == ["-hello", "+hello, <b>world</b>"]

    button = page.find("button", attrs={"name": "expected_commit"})
    visitor.submit(path, button.parent["id"], expected_commit=button["value"])
    until(lambda: "merged as" in visitor.read(path).text, "the merge")
    assert (repo / "greeting").read_text() == "hello, <b>world</b>\n"


def test_stopping_resuming_and_pausing_work_from_their_pages(daemon, model):
    model.script = script(call("shell", command="true"))
    daemon.start().send("DELEGATE")
    job, visitor = daemon.approval()["assignment_id"], Visitor(daemon)
    path = f"/assignments/{job}"
    visitor.submit(path, f"stop_assignment-{job}")
    assert daemon.get(f"/v1{path}")["activity"] == "stopped"
    visitor.submit(path, f"resume_assignment-{job}", text="Try again.")

    late = visitor.form("/", f"decide_approval-{daemon.approval()['id']}") | {"decision": "allow"}
    visitor.submit("/bots", "pause_host")
    daemon.post(f"/v1{path}/stop")
    status, body, _ = visitor.request("/", late)
    assert status == 409 and b"is already cancelled" in body
    visitor.submit("/", "resume_host")
    visitor.submit("/bots/ada", "pause_bot-ada")
    assert daemon.get("/v1/bots/ada")["reason"] == "ada is paused"
    visitor.submit("/", "resume_bot-ada")
    assert daemon.get("/v1/bots/ada")["state"] != "paused"


def test_an_unknown_delivery_and_an_awaited_condition_need_you(daemon, tmp_path):
    ticket = leave_needs(daemon, tmp_path)
    visitor = Visitor(daemon.start())
    (delivery,) = daemon.items("/v1/outbox?state=unknown")
    assert "Did this arrive?" in visitor.read("/").find(id=delivery["id"]).text
    visitor.submit("/", f"retry_delivery-{delivery['id']}")
    assert "failed" in visitor.read("/").find(id=delivery["id"]).header.text
    visitor.submit("/", f"dismiss_delivery-{delivery['id']}")
    assert "approval required" in visitor.read("/tickets").find(id=ticket).text
    visitor.submit("/", f"set_condition-met-{ticket}", state="met")
    assert "bots/tess.yaml is gone" in visitor.read("/").text
    daemon.post("/v1/bots/tess/inbox/dismiss-pending")
    assert "Nothing needs you" in visitor.read("/").text


def test_the_templates_name_the_allowed_actions_and_each_is_one_route_of_the_api():
    templates = Path(forms.__file__).with_name("templates").iterdir()
    call_of_a_form = r'(?:folded_form\([^\n]*?, |\bform\()"([a-z_]+)"'
    named = {name for it in templates for name in re.findall(call_of_a_form, it.read_text())}
    assert named - {"sign_out"} == set(forms.ACTIONS)
    handlers = [it.name for it in app.ROUTES if it.method == "POST"]
    assert sorted(it for it in handlers if it in named) == sorted(forms.ACTIONS)


def test_a_step_is_granted_and_allowed_together_and_the_grant_is_revoked(daemon, model):
    model.script = script(
        together(*(call("shell", command=f"echo <{it}>") for it in "abc")), say("")
    )
    daemon.start().send("DELEGATE")
    until(lambda: daemon.items("/v1/approvals"))
    visitor = Visitor(daemon)

    def press(path, label, **typed):
        form = visitor.read(path).find("button", string=label).find_parent("form")
        visitor.submit(path, form["id"], **typed)

    press("/", "Always", decision="allow")
    press("/bots/ada", "Deny all 2", decision="deny")
    assert [it["state"] for it in daemon.items("/v1/approvals")] == ["allowed", "denied", "denied"]
    assert visitor.read("/bots/ada/grants").select_one("main pre").text == "echo <a>"
    press("/bots/ada/grants", "Revoke")
    assert daemon.items("/v1/grants") == []
