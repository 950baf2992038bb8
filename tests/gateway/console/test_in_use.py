"""The console as people really use it, in Chromium. The tests share one Host and one sign-in."""

import json
import re

import pytest
from playwright.sync_api import expect
from support.browser import DESKTOP, PHONE, press, sign_in
from support.daemon import Daemon, ModelServer, until
from support.plain_browser import Visitor
from support.repositories import repository
from support.rig import MODEL, report
from support.scenarios import busy_day
from support.streaming import REFUSE, streamed

from wakeful.core.prompt import ModelError
from wakeful.models.scripted import call, say

CELLS = "| Region | Quarterly revenue | Customers | Incidents | Responsible person |\n"
LONG = f"{CELLS}{'|---' * 5}|\n| Scandinavia | 1,234,567 | 10 | 250 | Bartholomew |\n\n"
LONG += "A paragraph of some length, and no more.\n\n" * 900 + "**The end.**"
DAILY = [{"name": name, "cron": "0 8 29 2 *", "text": f"Do {name}."} for name in ("a", "b")]
BOTS = {
    "taps": {"schedules": DAILY},
    "many": {"policy": busy_day.POLICY},
    "fails": {"policy": busy_day.POLICY},
    "slow": {"model": "streamed"},
    "poor": {"model": "priced", "budget": {"money_per_day": 0.01}},
    "ticks": {"schedules": [{"name": "tick", "every_seconds": 1, "text": "Tick."}]},
} | {name: {} for name in ("ada", "types", "works", "gone", "team")}


def answer(ask):
    if ask.from_assignment and "ASK" in ask.request.entries[0].text:
        return say("") if ask.step else call("shell", command="true")
    if ask.from_assignment and "REPORT" in ask.request.entries[0].text:
        return say("") if ask.step else report("completed", "All done.")
    if found := re.search("ASK|REPORT", ask.news):
        return call("create_assignment", title="The job", instructions=found[0], reply="On it.")
    if "BREAK" in ask.news and "BREAK" not in answer.mended:
        raise ModelError("lasting", "the request was refused")
    return say(LONG) if "LONG" in ask.news else busy_day.answer(ask)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder, model, slow = tmp_path_factory.mktemp("in-use"), ModelServer(), ModelServer()
    model.script, answer.mended = answer, set()
    daemon = Daemon(folder, model)
    daemon.pieces, daemon.repo = streamed(slow), repository(folder / "repo")
    usual = MODEL | {"base_url": model.url}
    models = {"default": usual, "streamed": MODEL | {"base_url": slow.url}}
    models["priced"] = usual | {"model": "dear", "prices": {"input": 100, "output": 100}}
    ken = {"extends": "coder", "workspace": str(daemon.repo)}
    daemon.configure({"models": models}, **BOTS, ken=ken)
    daemon.start("--paused").post("/v1/bots/ticks/pause")
    yield daemon
    daemon.kill()
    for server in model, slow:
        server.shutdown()
    assert "Traceback" not in daemon.log.read_text() and model.faults == []


@pytest.fixture(scope="module")
def signed_in(browser, host):
    page = sign_in(browser, host)
    page.root = page.evaluate("address.root")
    # The Host starts paused, with nothing else to say.
    page.while_paused = page.locator("main").inner_text()
    host.post("/v1/resume")
    return page


@pytest.fixture
def page(signed_in):
    signed_in.set_viewport_size(DESKTOP)
    yield signed_in
    signed_in.unroute_all()
    assert signed_in.faults == []


def visit(page, path):
    """Goes under the browser's own path, which saves the load of the page that leads there."""
    page.goto(page.root + path)


def unfold(page, summary):
    page.locator("summary").get_by_text(summary, exact=True).click()


def ticket(host, title, **fields):
    id = host.post("/v1/tickets", title=title, **fields)["id"]
    return id, f"/v1/tickets/{id}"


def tap_twice(page, card, name):
    """The second tap comes when the page has changed, and again when nothing shields the spot."""
    button = card.get_by_role("button", name=name, exact=True)
    button.hover()
    box, top = button.bounding_box(), card.bounding_box()["y"]
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    button.click()
    expect(card.get_by_role("status")).to_be_visible()
    page.mouse.click(*spot)
    expect(page.locator(".shield")).to_have_count(0)
    page.mouse.click(*spot)
    assert card.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_a_paused_host_needs_you(page):
    assert "The Host is paused" in page.while_paused
    assert "Nothing needs you" not in page.while_paused


def test_two_taps_are_one_decision_and_the_card_says_what_was_done(page, host):
    for count in 1, 2:
        host.send("ASK", "taps")
        until(lambda count=count: len(host.items("/v1/approvals", bot="taps")) == count)
    first, second = host.items("/v1/approvals", bot="taps")
    page.set_viewport_size(PHONE)
    visit(page, "/")
    tap_twice(page, page.locator(f"#{first['id']}"), "Allow")
    expect(page.locator(f"#{first['id']}")).to_contain_text("Allowed.")
    assert [it["state"] for it in host.items("/v1/approvals", bot="taps")] == ["allowed", "pending"]
    press(page.locator(f"#{second['id']}"), "Deny")
    expect(page.locator(".outcome")).to_have_text(["Allowed.", "Denied."])

    visit(page, "/bots/taps/schedules")
    tap_twice(page, page.locator("#schedules > li").first, "Cancel")
    assert len(host.items("/v1/schedules", bot="taps", state="active")) == 1


def test_saving_again_after_a_conflict_keeps_the_other_change(page, host):
    id, path = ticket(host, "First", body="old\nlines")
    red, blue = (host.post("/v1/tags", name=it)["id"] for it in ("red", "blue"))
    visit(page, f"/tickets/{id}")
    unfold(page, "Edit")
    page.get_by_role("textbox", name="Body").fill("Mine")
    unfold(page, "Choose tags")
    page.get_by_label("blue").check()
    host.post(f"{path}/edit", title="Theirs", expected_version=1)
    host.post(f"{path}/tags", tag_ids=[red], expected_tag_ids=[])
    for button in "Save", "Save the tags":
        press(page, button)
        expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
        press(page, button)
        expect(page.get_by_role("alert")).to_have_count(0)
    now = host.get(path)
    assert (now["title"], now["body"], set(now["tag_ids"])) == ("Theirs", "Mine", {red, blue})


def test_typed_text_and_folds_outlast_a_visit_to_an_assignment(page, host):
    host.send("REPORT", "works")
    until(lambda: host.items("/v1/bots/works/inbox", kind="report", state="handled"))
    visit(page, "/bots/works")
    box, folds = page.get_by_role("textbox", name="Message"), page.locator("details.history")
    box.fill("half a thought")
    for summary in folds.locator("summary").all():
        summary.click()
    expect(page.locator(".source", has_text="All done.")).to_contain_text("woke Turn 2")
    for leave, come_back in (
        (page.get_by_role("link", name="Report", exact=True), page.locator("a.back").click),
        (page.get_by_role("link", name="The job"), page.locator("a.back").click),
        (page.get_by_role("link", name="The job"), page.go_back),
    ):
        leave.click()
        expect(page.locator("h1")).to_have_text("The job")
        come_back()
        expect(box).to_have_value("half a thought")
        expect(page.locator("details.history[open]")).to_have_count(2)


def test_a_result_outlasts_the_release_of_its_delegation(page, host):
    id, path = ticket(host, "By hand")
    held = host.post(f"{path}/delegations", person="sam")
    visit(page, f"/tickets/{id}")
    unfold(page, "Report on it")
    page.get_by_label("Result").fill("An hour's work")
    host.post(f"/v1/delegations/{held['id']}/release", expected_version=held["version"])
    expect(page.get_by_text("No one holds it")).to_be_visible()
    press(page, "Report")
    expect(page.get_by_role("alert")).to_contain_text("An hour's work")


def test_enter_during_a_slow_send_makes_another_message(page, host):
    visit(page, "/bots/types")
    box, waiting = page.get_by_role("textbox", name="Message"), []

    def hold_the_first(route):
        is_first = route.request.method == "POST" and not waiting
        waiting.append(route) if is_first else route.continue_()

    page.route("**/bots/types", hold_the_first)
    for text in "one", "two":
        box.press_sequentially(text)
        box.press("Enter")
    box.press_sequentially("thr")
    expect(page.locator("#unsent p")).to_have_text(["Sending: one", "Sending: two"])
    waiting[0].continue_()
    expect(page.locator("#unsent")).to_be_empty()
    assert host.said("human", "types") == ["one", "two"]
    expect(box).to_have_value("thr")


def test_old_messages_are_counted_and_found_and_what_is_sent_from_there_shows(page, host):
    host.post("/v1/bots/many/pause")
    host.post("/v1/bots/many/events", topic="ci.passed", text="a passenger")
    for n in range(40):
        host.send(f"number {n}" + " <b>Needle" * (n == 3), "many")
    host.post("/v1/bots/many/resume")
    host.turns_ended(1, "many")
    visit(page, "/bots/many/inbox")
    expect(page.locator("summary")).to_have_text("Handled history (25 on this page)")
    expect(page.locator("#settled-count")).to_contain_text("41 Sources")
    page.get_by_role("link", name="Older handled").click()
    expect(page.locator(".source", has_text="a passenger")).to_contain_text("rode along in Turn 1")

    visit(page, "/bots/many")
    page.get_by_role("searchbox").fill("needle NUMBER")
    page.keyboard.press("Enter")
    expect(page.locator("#hits li p:not(.meta)")).to_have_text(["number 3 <b>Needle"])
    page.get_by_role("link", name="Show in place").click()
    expect(page.locator(".message.here")).to_be_in_viewport()
    visit(page, "/bots/many")
    page.get_by_role("link", name="Older messages").click()
    page.get_by_role("textbox", name="Message").fill("from the past")
    press(page, "Send")
    expect(page.locator(".message", has_text="from the past")).to_be_in_viewport()

    id, path = ticket(host, "Much said")
    for n in range(31):
        host.post(f"{path}/comments", text=f"comment {n}")
    visit(page, f"/tickets/{id}")
    page.get_by_role("link", name="Older history").click()
    page.get_by_label("Add a comment").fill("the latest word")
    press(page, "Comment")
    expect(page.locator("#history li", has_text="the latest word")).to_be_in_viewport()


def test_a_member_finds_their_own_words_and_not_the_hosts_account_of_a_fault(page, host):
    host.post("/v1/people", name="sam", role="member", bots=["team"])
    sam = Visitor(host, host.post("/v1/login", name="sam")["url"])
    sam.submit("/bots/team", "send_message-team", text="the roadmap")
    host.turns_ended(1, "team")
    assert [it.text for it in sam.read("/bots/team?q=ROAD").select("#hits mark")] == ["road"]
    assert b"<mark>" in host.request("GET", "/bots/team?conversation=person:sam&q=refused")[1]
    assert not sam.read("/bots/team?q=refused").select("#hits li")


def test_a_wide_table_and_a_long_reply_are_readable_and_whole(page, host):
    host.send("LONG")
    host.turns_ended(1)
    page.set_viewport_size(PHONE)
    visit(page, "/bots/ada")
    assert len(LONG) > 32_000
    expect(page.locator(".message.bot strong")).to_have_text("The end.")
    lines = """cells => cells.map((cell) => {
        const range = new Range();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
    })"""
    assert page.locator(".message td").evaluate_all(lines) == [1] * 5
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_held_turn_is_tried_now_and_then_stopped_in_mid_stream(page, host):
    visit(page, "/bots/slow")
    host.pieces.put(REFUSE)
    host.send("Tell me a story.", "slow")
    expect(page.locator("#why-held")).to_contain_text("503")
    press(page, "Try now")
    host.pieces.put("Once upon a time.\n\n" * 80)
    expect(page.locator(".draft")).to_contain_text("Once upon")
    expect(page.locator("#why-held")).to_have_count(0)
    stop = page.get_by_role("button", name="Stop")
    expect(stop).to_be_in_viewport()
    stop.click()
    expect(page.locator(".ending")).to_have_text("Turn 1 was stopped here.")
    expect(page.locator("[id^=msg_].bot")).to_contain_text("Once upon a time.")
    host.pieces.put(None)


def test_a_failed_turn_is_retried_whole_where_it_failed(page, host):
    visit(page, "/")
    before = int(page.locator(".count").inner_text())
    passenger = host.post("/v1/bots/fails/events", topic="ci.passed", text="a passenger")
    host.send("BREAK", "fails")
    expect(page.locator(f"#{passenger['id']}")).to_be_visible()
    expect(page.locator(".count")).to_have_text(str(before + 1))
    expect(page.locator("main")).not_to_contain_text("wakeful retry")
    answer.mended.add("BREAK")
    visit(page, "/bots/fails")
    expect(page.locator(".ending")).to_contain_text("Turn 1 failed.")
    expect(page.locator(".message.system").last).not_to_contain_text("wakeful retry")
    page.get_by_role("button", name="Retry").first.click()
    assert len(host.turns_ended(2, "fails")[1]["source_ids"]) == 2
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)


def test_a_money_limit_is_named_and_usage_agrees_with_the_command(page, host):
    host.send("REPORT", "ada")
    host.send("Hello.", "poor")
    host.turns_ended(1, "poor")
    until(lambda: host.items("/v1/bots/ada/inbox", kind="notice"))
    until(lambda: host.get("/v1/bots/ada")["state"] == "idle")
    visit(page, "/bots/poor")
    expect(page.locator("#why-held")).to_contain_text("budget.money_per_day")
    assert page.locator(".budget progress").evaluate("it => it.position") == 1

    def tokens(it):
        return f"{it['input_tokens'] + it['cached_tokens'] + it['output_tokens']:,}"

    by = json.loads(host.cli("usage", "ada", "--by", "assignment", "--json").stdout)
    (job,) = (it for it in by["items"] if it["assignment_id"])
    visit(page, "/usage?in=money")
    expect(page.locator("#by-bot li").first).to_contain_text("poor")
    page.get_by_role("link", name="Tokens").click()
    page.locator("#by-bot a", has_text="ada").click()
    expect(page.locator("#total dd").first).to_have_text(tokens(by["total"]))
    page.locator("#by-assignment a").click()
    expect(page.locator("#turns li")).to_contain_text([f"{tokens(job)} tokens"])
    page.get_by_role("link", name="Turn 1 of The job").click()
    expect(page.locator("main")).to_contain_text(f"{tokens(job)} tokens: ")
    visit(page, "/bots/ada/timeline")
    card = page.locator(".timeline .card", has_text="Turn 1 of The job")
    expect(card).to_contain_text(f"{tokens(job)} tokens")


def test_a_past_time_says_why_and_a_schedule_is_a_cause_in_words(page, host):
    visit(page, "/bots/ticks/schedules")
    expect(page.locator(".overdue")).to_contain_text("until ticks is resumed")
    host.post("/v1/bots/ticks/resume")
    turn = host.turns_ended(1, "ticks")[0]
    host.post("/v1/bots/ticks/pause")
    visit(page, f"/turns/{turn['id']}")
    expect(page.locator("#causes")).to_contain_text("a schedule was set")
    expect(page.locator("#causes")).not_to_contain_text("=")


def test_tickets_are_related_and_found_by_id_and_tags_are_renamed(page, host):
    (first, path), (second, _) = ticket(host, "Pour the base"), ticket(host, "Build the wall")
    visit(page, f"/tickets?state=closed&q={first}")
    page.get_by_role("link", name="Pour the base").click()
    unfold(page, "Relate it to another")
    page.get_by_label("Relation", exact=False).and_(page.locator("select")).select_option("blocks")
    page.get_by_label("The other ticket's id").fill("tkt_999999")
    press(page, "Relate")
    expect(page.get_by_role("alert")).to_have_text("There is no ticket tkt_999999")
    page.get_by_label("The other ticket's id").fill(second)
    press(page, "Relate")
    expect(page.locator("#relations")).to_contain_text("Blocks Build the wall")
    page.get_by_role("button", name="Remove the relation").click()
    until(lambda: host.get(path)["relations"] == [])

    tag = page.locator("#" + host.post("/v1/tags", name="tpyo")["id"])
    visit(page, "/tags")
    unfold(tag, "Rename or delete")
    tag.get_by_label("New name").fill("typo")
    press(tag, "Rename")
    expect(tag.locator(".badge")).to_have_text("typo")
    unfold(tag, "Rename or delete")
    tag.get_by_label("This cannot be undone").check()
    press(tag, "Delete")
    expect(tag).to_contain_text("Deleted.")
    assert not host.items("/v1/tags", name="typo")


def test_an_answered_question_and_a_dismissed_delivery_say_what_is_true(page, host):
    id, path = ticket(host, "Retire the routes")
    host.post(f"{path}/delegations", bot="works")
    visit(page, f"/tickets/{id}")
    page.get_by_label("Your answer").fill("CRASH")
    expect(page.locator("#history")).to_contain_text("Progress: Found 14")
    until(lambda: host.get("/v1/bots/works")["state"] == "idle")
    host.post("/v1/bots/works/pause")
    press(page, "Answer")
    expect(page.locator("#account dt")).to_have_text(["Delegate", "Last asked", "Progress"])
    expect(page.locator("main")).not_to_contain_text("waiting_reason")
    page.locator("#delivery").get_by_role("link", name="Source").click()
    press(page, "Dismiss")
    expect(page.locator(".source .state")).to_have_text("dismissed")
    unfold(page, "Forget this Source")
    page.get_by_label("This cannot be undone").check()
    press(page, "Forget")
    expect(page.locator(".source")).not_to_contain_text("CRASH")
    page.locator("a.back").click()
    expect(page.locator("#delivery")).to_contain_text("was not handled")
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)


def test_a_merge_is_found_and_offered_only_when_it_can_work(page, host):
    id, path = ticket(host, busy_day.GREETING)
    host.post(f"{path}/delegations", bot="ken")
    host.turns_ended(2, "ken")
    visit(page, "/merge-requests?state=approved")
    page.get_by_role("link", name=busy_day.GREETING).click()
    expect(page.locator("#files li")).to_have_text(["greeting+1\N{MINUS SIGN}1"])
    merge = page.get_by_role("button", name="Merge")

    def change(what, **fields):
        host.post(f"{path}/{what}", expected_version=host.get(path)["version"], **fields)

    change("condition", state="required")
    expect(page.locator("#obstacle")).to_contain_text(f"{id} waits for a person's approval")
    expect(merge).to_have_count(0)
    change("condition", state="none")
    change("close", reason="obsolete", explanation="No need.")
    expect(page.locator("#obstacle")).to_contain_text("closed")
    expect(merge).to_have_count(0)
    change("reopen")
    host.post("/v1/bots/ken/pause")
    merge.click()
    expect(page.locator("#chore")).to_contain_text("waits until ken is resumed")


def test_a_note_is_written_and_edited_and_a_bots_change_is_not_undone(page, host):
    file = host.home / "memory/ada/conversations/dm/pets.md"
    visit(page, "/bots/ada/notes")
    unfold(page, "Write a new note")
    page.get_by_label("Name").fill("Pets")
    page.get_by_label("should remember").fill("- a cat")
    press(page, "Save the note")
    unfold(page, "Edit")
    text = page.get_by_role("textbox", name="Text")
    text.fill("- two cats")
    assert file.read_text() == "- a cat\n"
    file.write_text("- a cat\n- a dog\n")
    press(page, "Save")
    expect(page.locator(".newer")).to_contain_text("a dog")
    expect(text).to_have_value("- two cats")
    text.fill("- two cats\n- a dog")
    press(page, "Save")
    expect(page.locator("article .prose li")).to_have_text(["two cats", "a dog"])
    (note,) = host.get("/v1/bots/ada/notes")["items"]
    assert host.refusal("/v1/bots/ada/notes", name="../x", text="x") == (400, "invalid")
    assert host.refusal("/v1/bots/ada/notes", name="PETS", text="x") == (409, "conflict")
    host.post("/v1/bots/ada/notes", name="pets", text="", expected_version=note["version"])
    assert not file.exists()


def test_a_bot_that_is_gone_and_odd_addresses_have_pages(page, host):
    waiting = host.post("/v1/bots/gone/events", topic="news", text="still here")
    (host.home / "bots/gone.yaml").unlink()
    host.post("/v1/reload")
    visit(page, "/")
    page.get_by_role("link", name="Open the Inbox").click()
    expect(page.locator(f"#{waiting['id']}")).to_contain_text("still here")
    for tab in page.locator("#tabs a").evaluate_all("links => links.map(it => it.href)"):
        assert page.request.get(tab).status == 200, tab
    unfold(page, "Dismiss the pending Sources")
    press(page, "Dismiss them")
    expect(page.locator(f"#{waiting['id']} .state")).to_have_text("dismissed")
    page.goto("/bots/types/")
    expect(page.locator("h1")).to_have_text("types")
    page.goto("/nowhere")
    expect(page.locator("#refusal")).to_have_text("There is no page at this address.")
    visit(page, "/usage?from=soon")
    expect(page.locator("#refusal code")).to_have_text("from")
    assert host.request("GET", "/nowhere")[1]["error"]["code"] == "not_found"
