"""The console in Chromium."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from support.browser import DESKTOP, PHONE, press, sign_in
from support.daemon import script
from support.repositories import repository
from support.rig import report
from support.scenarios import busy_day
from support.scenarios.needs_you import leave_needs

from wakeful.models.scripted import call, say

HOSTILE = "<script>window.ran = 1</script> ![x](http://127.0.0.1:9/x.png) [y](javascript:ran=1)"
VIOLATIONS = """async () => {
    const found = await axe.run({ resultTypes: ["violations"], preload: false });
    return found.violations.map((it) => `${it.id}: ${it.nodes[0].html}`);
}"""
GROUND = {"light": "rgb(247, 247, 249)", "dark": "rgb(15, 16, 20)"}


@pytest.mark.parametrize("theme", GROUND)
def test_the_main_job_is_played_by_clicking_across_a_kill(browser, daemon, model, theme):
    model.script = script(
        report("progress", "**Halfway** " + HOSTILE),
        call("shell", command="echo ran >> count"),
        report("completed", "All done."),
        say("bye"),
    )
    page = sign_in(browser, daemon.start(), color_scheme=theme)
    asked = []
    page.on("request", lambda it: asked.append(it.url))
    expect(page.locator("body")).to_have_css("background-color", GROUND[theme])
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    page.locator("#row-ada a").click()
    box = page.get_by_role("textbox", name="Message")
    box.fill("DELEGATE\nthe job")
    box.press("Enter")
    halfway = page.locator(".source", has_text="Halfway")
    expect(halfway).to_contain_text("<script>window.ran = 1</script>")
    expect(halfway).to_contain_text("wake passive")
    expect(page.locator(".ask pre")).to_have_text("echo ran >> count")
    expect(page.locator("#messages")).to_contain_text("started")
    expect(box).to_have_value("")

    box.fill("half a thought")
    daemon.kill()
    expect(page.locator("#connection")).to_contain_text("does not answer")
    press(page, "Allow")
    expect(page.get_by_role("alert")).to_contain_text("did not confirm")
    daemon.start()
    expect(page.locator("#connection")).to_be_empty()
    expect(halfway).to_contain_text("pending")
    press(page, "Allow")
    expect(page.locator("#messages")).to_contain_text("noted")
    expect(box).to_have_value("half a thought")
    assert (daemon.home / "workspaces/ada/count").read_text() == "ran\n"

    done = page.locator(".source", has_text="All done.")
    expect(page.locator(".history .source", has_text="All done.")).to_be_hidden()
    expect(page.locator(".source", has_text="Its Report")).to_be_attached()
    page.locator(".group", has=done).locator("summary").click()
    page.wait_for_url("**open=*")
    page.reload()
    done.get_by_text("All done.").click()
    expect(page.locator(".source.here")).to_contain_text("All done.")
    expect(page.locator(".source.here")).to_be_in_viewport()
    page.get_by_role("link", name="Back").click()
    expect(done).to_be_visible()
    page.get_by_role("link", name="Its Report").click()
    expect(page.locator(".source.here")).to_contain_text("All done.")

    page.goto("/bots/ada/timeline")
    expect(page.get_by_text("The Host restarted after a crash")).to_be_visible()
    harvest = page.locator(".timeline .card", has_text="Turn 2").locator("dd")
    expect(harvest).to_contain_text(["All done.", "Halfway"])
    press(page, "Theme")
    page.reload()
    expect(page.locator("body")).not_to_have_css("background-color", GROUND[theme])
    assert page.evaluate("window.ran") is None and page.faults == []
    assert all(url.startswith(daemon.url) for url in asked)
    assert len(daemon.items("/v1/bots/ada/turns")) == 2


def test_a_ticket_is_worked_by_clicking_and_a_stale_edit_keeps_what_was_typed(browser, daemon):
    daemon.model.script = busy_day.answer
    page = sign_in(browser, daemon.start())
    page.get_by_role("link", name="Tickets").click()
    page.get_by_role("link", name="New ticket").click()
    page.get_by_label("Title").fill("Retire the routes")
    press(page, "Create the ticket")
    expect(page.locator("h1")).to_have_text("Retire the routes")
    path = "/v1/tickets/" + page.url.rpartition("/")[2]

    def unfold(summary):
        page.locator("summary").get_by_text(summary, exact=True).click()

    unfold("Edit")
    page.get_by_role("textbox", name="Body").fill("Mine")
    daemon.post(f"{path}/edit", body="Theirs", expected_version=1)
    expect(page.locator("#body .prose")).to_have_text("Theirs")
    press(page, "Save")
    expect(page.locator(".newer")).to_contain_text("Theirs")
    expect(page.get_by_role("textbox", name="Body")).to_have_value("Mine")
    press(page, "Save")
    expect(page.locator("#body .prose")).to_have_text("Mine")

    unfold("Make a new tag")
    page.get_by_label("Name").fill("api")
    press(page, "Create the tag")
    unfold("Choose tags")
    page.get_by_label("api").check()
    press(page, "Save the tags")
    expect(page.locator("#own-tags")).to_have_text("api")
    page.get_by_label("Add a comment").fill("Mind the *callers*.")
    press(page, "Comment")
    expect(page.locator("#history em")).to_have_text("callers")
    unfold("Delegate it")
    page.get_by_label("To a bot").select_option("ada")
    press(page, "Delegate")
    page.get_by_label("Your answer").fill("410")
    press(page, "Answer")
    expect(page.locator("#question")).to_contain_text("Answered.")
    unfold("Close the case")
    page.get_by_label("Explanation").fill("They are gone.")
    press(page, "Close")
    for card, state in ("case", "closed"), ("delegation", "waiting"), ("delivery", "observed"):
        expect(page.locator(f"#{card} > header")).to_contain_text(state)

    page.goto("/tickets")
    expect(page.get_by_text("No open tickets")).to_be_visible()
    page.get_by_role("link", name="Closed").click()
    for word, count in ("routes", 1), ("absent", 0):
        page.get_by_label("Words").fill(word)
        page.get_by_label("Tag").select_option(label="api")
        press(page, "Filter")
        page.wait_for_url(f"**q={word}*")
        expect(page.locator("#tickets > li")).to_have_count(count)
    assert page.faults == []


def test_every_screen_passes_axe_and_fits_its_width(browser, daemon, tmp_path):
    daemon.configure(**busy_day.BOTS)
    awaited = {"awaited": f"/tickets/{leave_needs(daemon, tmp_path)}"}
    screens, found = busy_day.play(daemon.start()) | awaited, []
    screens |= busy_day.code_review(daemon, repository(tmp_path / "repo"))
    page = sign_in(browser, daemon)
    page.add_init_script(Axe().axe_script)
    for name, path in (screens | {"refused": "/bots/nobody"}).items():
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        for viewport, theme in (DESKTOP, "light"), (PHONE, "dark"):
            page.set_viewport_size(viewport)
            page.emulate_media(color_scheme=theme)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
            found += [(name, theme, it) for it in page.evaluate(VIOLATIONS)]
    assert found == [] and page.faults == []


def test_signing_out_ends_another_tab_of_that_browser(browser, daemon):
    page = sign_in(browser, daemon.start())
    other = page.context.new_page()
    with other.expect_response("**/events"):
        other.goto("/bots")
    press(page, "Sign out")
    expect(page.get_by_role("button", name="Sign out")).to_have_count(0)
    page.wait_for_load_state()
    expect(page.get_by_text("wakeful login")).to_be_visible()
    expect(other.locator("#connection")).to_contain_text("signed out")
    link = daemon.post("/v1/login")["url"]
    # `localhost` and `127.0.0.1` are two sites.
    page.goto(daemon.url.replace("127.0.0.1", "localhost") + "/healthz")
    page.set_content(f'<a href="{link}">from a chat</a>')
    page.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("Needs you")
