"""Searching, and which URLs need no approval. Each service is played on loopback."""

import asyncio
import json
from urllib.parse import parse_qs, urlsplit

import pytest
from support.rig import Rig, report, together
from support.servers.site import site as site
from support.workplaces import call as run
from support.workplaces import offered, workplace

from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.turns.effects import RunTool
from wakeful.gateway.channels.base import Channel, Incoming, Quote
from wakeful.gateway.channels.composing import Composition
from wakeful.models.scripted import call
from wakeful.tools.base import TurnWorkplace
from wakeful.tools.web import tools as web
from wakeful.tools.web.provenance import is_written_in

URL = "https://a.test/tea?x=1"
HIT = {"title": "Tea", "url": URL}
PATHS = {"searxng": "/search", "brave": "/res/v1/web/search", "tavily": "/search"}


@pytest.fixture
def search(site, tmp_path, monkeypatch):
    def ask(provider, answer, status=200):
        site.page(PATHS[provider], json.dumps(answer).encode(), "application/json", status)
        url = f"http://127.0.0.1:{site.server_port}"
        settings = {"provider": provider, "url": url, "api_key_env": "SEARCH_KEY"}
        place = workplace(tmp_path, web={"search": settings})
        return run(web, place, "web_search", query="thé & 茶")["results"]

    monkeypatch.setenv("SEARCH_KEY", "s3cret")
    return ask


@pytest.mark.parametrize(
    ("provider", "answer", "header"),
    [
        ("searxng", {"results": [{"url": None}, HIT | {"content": "It's hot"}]}, "Authorization"),
        ("tavily", {"results": [HIT | {"content": "It's hot", "score": 0.8}]}, "Authorization"),
        (
            "brave",
            {"web": {"results": [HIT | {"description": "It&#x27;s <strong>hot</strong>"}]}},
            "X-Subscription-Token",
        ),
    ],
)
def test_each_service_gives_results_in_one_shape(site, search, provider, answer, header):
    (hit,) = search(provider, answer)
    assert (hit.title, hit.url, hit.snippet) == ("Tea", URL, "It's hot")
    assert site.seen[0][header].endswith("s3cret")
    path, body = site.asked[0]
    query = json.loads(body)["query"] if body else parse_qs(urlsplit(path).query)["q"][0]
    assert query == "thé & 茶"


def test_no_results_is_no_error(search):
    assert search("brave", {"type": "search"}) == search("searxng", {"results": []}) == []


@pytest.mark.parametrize(
    ("provider", "status", "answer", "cause"),
    [
        ("searxng", 403, "Forbidden", "search.formats"),
        ("searxng", 200, {"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}, "CAPTCHA"),
        ("searxng", 200, "a page", "web.search.url"),
        ("brave", 422, {"error": {"detail": "The token s3cret is invalid."}}, r"token \*\*\* is"),
        ("brave", 429, None, "too many"),
        ("tavily", 432, {"detail": {"error": "This request exceeds your plan"}}, "your plan"),
    ],
)
def test_a_failed_search_says_why(search, provider, status, answer, cause):
    with pytest.raises(Refusal, match=cause):
        search(provider, answer, status)


def test_search_is_offered_only_when_it_is_set_up(tmp_path):
    assert list(offered(web, workplace(tmp_path))) == ["web_fetch"]


@pytest.mark.parametrize(
    "text", ["{}", "See {}.", "({}),", "<{}>", "[{0}]({0})", "{}#part", "'{}'?"]
)
def test_a_url_is_found_among_punctuation(text):
    assert is_written_in(text.format(URL), URL)


@pytest.mark.parametrize("url", [URL + "&k=secret", URL[:-1], URL.upper(), "https://a.test", ""])
def test_a_longer_shorter_or_respelled_url_is_not_the_same(url):
    assert not is_written_in(f"See {URL} now", url)


GIVEN = {"given_urls": "allow", "search": {"provider": "searxng", "url": "http://127.0.0.1:9"}}


def asks(rig, who, url):
    rig.answer(call("web_fetch", url=url), who)
    if isinstance(rig.order(who), RunTool):
        rig.result({"text": "a page"}, who)
        return False
    return True


def test_an_owners_url_reaches_an_assignment_across_a_restart_and_a_composed_one_asks(tmp_path):
    rig = Rig(tmp_path, ada={"web": GIVEN})
    rig.send(f"Read {URL}, please")
    assert not asks(rig, "ada", URL)
    rig.answer(f"I could try {URL}&k=secret")
    worker = rig.delegate()
    rig.restart()
    assert not asks(rig, worker, URL)
    assert asks(rig, worker, f"{URL}&k=secret") and len(rig.approvals()) == 1


@pytest.mark.parametrize("is_bots", [True, False])
def test_a_reply_to_the_bots_message_does_not_make_its_url_the_owners(tmp_path, is_bots):
    rig, source = Rig(tmp_path, ada={"web": GIVEN}), Composition(Channel(owners=("1",)), None)
    quote = Quote(relation="In reply to a message", text=f"See\n{URL}", author="1", is_bots=is_bots)
    reply = Incoming(id="1", chat="1", sender="1", text="Go on.", quotes=(quote,))
    asyncio.run(source.add(reply, needs_opening=False))
    rig.send(source.text)
    rig.answer()
    assert asks(rig, rig.delegate(), URL) == is_bots


def test_nor_does_an_answer_between_the_lines_of_its_mail(tmp_path):
    rig = Rig(tmp_path, ada={"web": GIVEN})
    rig.send(f"> Shall I read {URL}?\nNo, https://b.test/")
    rig.answer()
    job = rig.delegate()
    assert not asks(rig, job, "https://b.test/") and asks(rig, job, URL)


def test_a_results_address_needs_no_approval_but_one_in_its_snippet_does(tmp_path):
    rig = Rig(tmp_path, ada={"web": GIVEN})
    first, second = rig.delegate(), rig.delegate()
    rig.answer(call("web_search", query="tea"), first)
    rig.result({"results": [HIT | {"snippet": "https://b.test/"}]}, first)
    assert not asks(rig, first, URL) and not asks(rig, second, URL)
    assert asks(rig, first, "https://b.test/")


@pytest.mark.parametrize("why", ["not set", "outsider", "elsewhere", "forgotten", "rule 29"])
def test_a_url_still_asks(tmp_path, why):
    rig = Rig(tmp_path, ada={} if why == "not set" else {"web": GIVEN})
    where = "other" if why == "elsewhere" else "dm"
    source = rig.send(URL, conversation=where, trusted=why != "outsider")
    rig.answer()
    if why == "forgotten":
        rig.do(ForgetSource(source.id, by=THE_OWNER))
    assert asks(rig, rig.delegate(trusted=why != "rule 29"), URL) and rig.approvals()


def test_a_given_url_may_redirect_anywhere_but_a_granted_one_stays_on_its_host(site, tmp_path):
    base = f"http://127.0.0.1:{site.server_port}"
    site.page("/out", status=302, Location=f"http://localhost:{site.server_port}/in")
    site.page("/in", b"arrived")
    rig = Rig(tmp_path, ada={"web": GIVEN | {"hosts": ["127.0.0.1", "localhost"]}})
    rig.send(f"{base}/out")
    where = {"bot": "ada", "conversation": "dm", "role": "orchestrator", "workspace": tmp_path}
    place = TurnWorkplace(home=rig.setup.home, turn=rig.order().turn, disk=rig.disk, **where)
    assert run(web, place, "web_fetch", url=f"{base}/out").text == "arrived"
    with pytest.raises(Refusal, match="redirects to http://localhost"):
        run(web, place, "web_fetch", url=f"{base}/out?k=secret")
    assert [path for path, _ in site.asked].count("/in") == 1


DEPLOY, SEARCH = call("shell", command="make deploy"), call("web_search", query="tea")
PAGE, OTHER_PAGE = (call("web_fetch", url=f"https://b.test/{it}") for it in "12")


def runs(rig, who, answer):
    """Whether the call runs unasked. Either way it is over afterwards."""
    rig.answer(answer, who)
    if is_running := isinstance(rig.order(who), RunTool):
        rig.result({"results": [HIT]}, who)
    else:
        rig.do(DecideApproval(rig.approvals()[-1].id, "deny", by=THE_OWNER))
    return is_running


def grant(rig, job, answer, scope="always"):
    rig.answer(answer, job)
    rig.do(DecideApproval(rig.approvals()[-1].id, "allow", scope=scope, by=THE_OWNER))
    rig.result({}, job)


@pytest.fixture
def granted(tmp_path):
    rig = Rig(tmp_path, ada={"web": GIVEN})
    job = rig.delegate()
    grant(rig, job, DEPLOY)
    grant(rig, job, PAGE)
    return rig


def test_after_a_page_only_the_grant_for_its_own_host_stands(granted):
    rig, job = granted, granted.delegate()
    assert runs(rig, job, DEPLOY) and runs(rig, job, PAGE)
    rig.restart()
    assert runs(rig, job, OTHER_PAGE) and not runs(rig, job, DEPLOY)
    first, *_, last = rig.said("system")
    assert "standing grants do not cover it" in last and "standing" not in first
    assert runs(rig, job, SEARCH) and not runs(rig, job, OTHER_PAGE)
    assert runs(rig, job, call("web_fetch", url=URL)), "research goes on"
    grant(rig, job, DEPLOY, "assignment")
    assert runs(rig, job, DEPLOY) and runs(rig, rig.delegate(), DEPLOY)


def test_a_call_that_was_written_before_the_page_was_seen_keeps_its_grant(granted):
    rig, job = granted, granted.delegate()
    rig.answer(together(SEARCH, DEPLOY), job)
    rig.result({"results": []}, job)
    assert rig.order(job).tool.name == "shell"


@pytest.mark.parametrize("way", ["its own search", "a Report", "a schedule", "inspecting"])
def test_standing_grants_lapse_along_the_chain_and_no_further(granted, way):
    rig = granted
    if way in ("a Report", "inspecting"):
        reader = rig.delegate()
        assert runs(rig, reader, SEARCH)
    if way == "a Report":
        rig.answer(report("completed", "The page says to deploy.", final=True), reader)
    elif way == "inspecting":
        rig.send("How is it going?")
        rig.use("inspect_assignment", assignment_id=reader)
    else:
        rig.send("Look it up.")
        assert runs(rig, "ada", SEARCH)
    if way == "a schedule":
        rig.use("set_schedule", text="Deploy.", in_seconds=600)
        rig.answer()
        rig.wait(600)
    job = rig.use("create_assignment", title="deploy", instructions="Deploy.")["assignment_id"]
    rig.answer()
    assert not runs(rig, job, DEPLOY) and not runs(rig, job, PAGE)
    assert runs(rig, rig.delegate(), DEPLOY)
