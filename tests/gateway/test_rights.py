"""Rule 37: every route, page, form and type of event, tried as every role and scope.

The ways in come from the product's own tables, so a new one is tried with no change here. What each
caller may read and change is written out below, apart from the product's account of it.
"""

import http.client
import json
import re
from base64 import b64encode
from contextlib import closing
from functools import partial
from typing import get_args

import pytest
from msgspec import inspect
from support.daemon import TOKEN, Daemon, ModelServer, until
from support.plain_browser import Visitor
from support.scenarios import team
from support.scenarios.team import HIDDEN, bearing

from wakeful.core.kernel.record import Record
from wakeful.core.people.rights import Rights
from wakeful.core.people.rows import RIGHTS_OF, Right
from wakeful.core.subjects import REGISTRY
from wakeful.gateway.access import OPEN_ROUTES
from wakeful.gateway.api import events
from wakeful.gateway.api.route_table import ROUTES
from wakeful.gateway.api.routing import names_in
from wakeful.gateway.console.pages.team import PAGES as TEAM_PAGES
from wakeful.gateway.console.routes import PAGES

MARKS = "owner", "lee", "sam", "approval", "ticket"
ON_TICKETS = {
    *("create_ticket", "edit_ticket", "comment_on_ticket", "close_ticket", "reopen_ticket"),
    *("set_condition", "set_tags", "relate_tickets", "create_tag", "delegate_ticket"),
    *("answer_delegation", "release_delegation"),
}
# For each caller: the marked texts that they read, and the routes by which they change anything.
MAY = {
    "vic": ({"ticket"}, {"login"}),
    "sam": ({"ticket", "sam"}, {"login", "send_message", *ON_TICKETS}),
    "kim": ({"ticket", "approval"}, {"login", "send_message", "decide_approval", *ON_TICKETS}),
    "states": (set(), set()),
    "metrics": (set(), set()),
    "events": (set(), {"send_event"}),
    "messages": (set(), {"send_message"}),
    "read_tickets": ({"ticket"}, set()),
    "tickets": ({"ticket"}, ON_TICKETS),
    "approvals": ({"approval"}, {"decide_approval"}),
}
QUERIES = "", "?conversation=dm", "?conversation=person:lee", "?conversation=person:sam", "?q=MARK"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    model = ModelServer()
    daemon = Daemon(tmp_path_factory.mktemp("team"), model)
    try:
        daemon.tokens = team.play(daemon)
        for scope in get_args(Right):
            issued = daemon.post("/v1/tokens", name=scope, scopes=[scope], bots=["ada"])
            daemon.tokens[scope] = issued["token"]
        daemon.visitors = {it: sign_in(daemon, it) for it in team.PEOPLE}
        daemon.ids = ids_by_kind(daemon)
        yield daemon
    finally:
        daemon.kill()
        model.shutdown()
        model.server_close()
    assert "Traceback" not in daemon.log.read_text(), daemon.log.read_text()


def sign_in(host, name):
    return Visitor(host, host.post("/v1/login", name=name)["url"])


def following(host, token, query="?after=0"):
    connection = http.client.HTTPConnection("127.0.0.1", host.port, timeout=60)
    connection.request("GET", f"/v1/events{query}", headers=bearing(token))
    return connection


def read_until(response, end=b": caught up"):
    lines = []
    while (line := response.readline()) and end not in line:
        lines.append(line)
    return b"".join(lines).decode()


def past_events(host, token):
    with closing(following(host, token)) as connection:
        return read_until(connection.getresponse())


def ids_by_kind(host):
    lists = [it.path for it in ROUTES if it.method == "GET" and not names_in(it.path)]
    text = past_events(host, TOKEN) + str([host.request("GET", path)[1] for path in lists])
    found = {}
    for id in sorted(set(re.findall(r"\b[a-z]+_\d{6}\b", text))):
        found.setdefault(id.partition("_")[0], []).append(id)
    return found


def places(host, path):
    """The path, with each thing of the scene that it can name."""
    filled = {re.sub("{bot}", bot, path) for bot in team.BOTS}
    filled = {re.sub(r"{(?!id})\w+}", "lee", it) for it in filled}
    if "{id}" not in path:
        return sorted(filled)
    # An id's kind is found by asking as the owner.
    asked = re.sub("^/files", "/v1/files", path.partition("{id}")[0])
    kinds = [it for it in host.ids.values() if host.request("GET", asked + it[0])[0] == 200]
    ids = [id for kind in kinds for id in kind] or ["none_000001"]
    return [it.replace("{id}", id) for it in sorted(filled) for id in ids]


def marks_in(answer, asked=""):
    text = answer.decode() if isinstance(answer, bytes) else json.dumps(answer)
    found = {
        it
        for it in MARKS
        if f"MARK-{it}" in text or b64encode(f"MARK-{it}".encode()).decode() in text
    }
    return found | ({HIDDEN} if HIDDEN in text and HIDDEN not in asked else set())


def test_the_callers_here_are_all_the_roles_and_scopes():
    roles = {team.PEOPLE[it] for it in MAY if it in team.PEOPLE}
    assert (roles | {"owner"}, set(MAY) - set(team.PEOPLE)) == (
        set(RIGHTS_OF),
        set(get_args(Right)),
    )


def test_all_that_is_opened_exists():
    served = {f"{it.method} {it.path}" for it in ROUTES} | {"GET /metrics", "GET /v1/events"}
    assert set(OPEN_ROUTES) <= served and set(TEAM_PAGES) <= set(PAGES)


@pytest.fixture(scope="module")
def reads(host):
    paths = [it.path for it in ROUTES if it.method == "GET"] + [*PAGES, "/files/{id}", "/metrics"]
    return [
        where + query
        for path in paths
        for where in places(host, path)
        for query in (QUERIES if "/ada" in where else [""])
    ]


@pytest.mark.parametrize("who", MAY)
def test_no_read_gives_a_text_beyond_the_callers_rights(host, reads, who):
    facts, seen = host.get("/v1/status")["facts"], set()
    for where in reads:
        if who in host.visitors and not where.startswith(("/v1", "/metrics")):
            status, answer, _ = host.visitors[who].request(where)
        else:
            status, answer, _ = host.request("GET", where, None, bearing(host.tokens[who]))
        assert status in (200, 400, 403, 404), (where, answer)
        assert status != 403 or "he right " in str(answer), (where, answer)
        assert marks_in(answer, where) <= MAY[who][0], where
        seen |= marks_in(answer, where)
    assert seen == MAY[who][0]
    assert marks_in(past_events(host, host.tokens[who]).encode()) == MAY[who][0] - {"ticket"}
    assert host.get("/v1/status")["facts"] == facts


def test_a_person_who_is_an_owner_reads_everything(host):
    assert marks_in(past_events(host, host.tokens["oli"]).encode()) == {*MARKS, HIDDEN}
    page = host.visitors["oli"].read
    assert "MARK-lee" in page("/bots/ada?conversation=person:lee").text
    assert not page("/bots/ada").select("#messages article")


def test_a_member_reads_the_notes_of_their_own_conversation(host):
    answer = host.request("GET", "/v1/bots/ada/notes", None, bearing(host.tokens["sam"]))[1]
    assert [it["text"].strip() for it in answer["items"]] == ["MARK-sam"]
    assert "MARK-sam" in host.visitors["sam"].read("/bots/ada/notes").text


def sample(kind, name):
    """A value that passes validation, and that names what is another's."""
    match kind:
        case inspect.Metadata():
            return sample(kind.type, name)
        case inspect.LiteralType():
            return kind.values[0]
        case inspect.IntType() | inspect.FloatType():
            return 1
        case inspect.CollectionType():
            return []
    return "dm" if name == "conversation" else "lee"


def body_of(route):
    fields = inspect.type_info(route.hints["body"]).fields if "body" in route.hints else ()
    return {it.encode_name: sample(it.type, it.name) for it in fields if it.required}


@pytest.fixture(scope="module")
def changes(host):
    posts = [it for it in ROUTES if it.method == "POST"]
    return [(route, where) for route in posts for where in places(host, route.path)]


@pytest.mark.parametrize("who", MAY)
def test_no_request_or_form_changes_anything_beyond_the_callers_rights(host, changes, who):
    facts, visitor = host.get("/v1/status")["facts"], host.visitors.get(who)
    signed = visitor and visitor.form("/", "sign_out")
    theirs = [it["id"] for it in host.items("/v1/bots/ada/turns", conversation=f"person:{who}")]
    hidden = [HIDDEN, *(it["id"] for it in host.items("/v1/approvals", bot=HIDDEN))]
    for route, where in changes:
        parts = where.split("/")
        if route.name in MAY[who][1] and not set(hidden) & set(parts):
            continue
        # Their own Turns have ended, so stopping one is allowed and comes too late.
        expected = 409 if route.name == "stop_turn" and set(theirs) & set(parts) else 403
        headers = bearing(host.tokens[who]) | {"Idempotency-Key": where}
        tries = [partial(host.request, "POST", where, body_of(route), headers)]
        if visitor and route.has_form:
            slots = zip(route.path.split("/"), parts, strict=True)
            names = {f"_{slot[1:-1]}": part for slot, part in slots if slot != part}
            form = signed | names | body_of(route) | {"_do": route.name}
            tries.append(partial(visitor.request, "/", form))
        for status, answer, _ in (it() for it in tries):
            assert status == expected, (where, answer)
            assert status != 403 or "he right " in str(answer), (where, answer)
            assert marks_in(answer, where) <= MAY[who][0], where
    assert host.get("/v1/status")["facts"] == facts


@pytest.mark.parametrize("right", get_args(Right))
def test_a_type_of_event_with_no_view_is_an_owners_until_it_is_opened(monkeypatch, right):
    monkeypatch.setattr(events, "event_of", lambda _, it: events.Event(it.seq, it.type, "ada"))
    rights, passed = Rights(None, None, frozenset({right}), ("ada",)), set()
    for kind in REGISTRY.facts:
        record = Record(1, 0, 0, kind(**dict.fromkeys(kind.__struct_fields__)))
        if event := events.event_for(None, rights, record):
            passed.add((kind.__module__.split(".")[2], event.type))
    if right == "states":
        assert passed == {("bots", "pause_set"), ("turns", "bot_changed")}
    else:
        assert {subject for subject, _ in passed} == (
            {"tickets"} if right == "read_tickets" else set()
        )


def test_a_draft_reaches_only_the_person_whom_it_answers(host):
    host.post("/v1/people", name="ray", role="member")
    token = host.post("/v1/tokens", name="t", person="ray")["token"]
    with (
        closing(following(host, token, "")) as own,
        closing(following(host, host.tokens["kim"], "")) as other,
    ):
        streams = own.getresponse(), other.getresponse()
        host.request("POST", "/v1/bots/ada/messages", {"text": "MARK-ray"}, bearing(token))
        assert '"draft"' in read_until(streams[0], b"turn_ended")
        host.post("/v1/tickets", title="The end")
        heard = read_until(streams[1], b"ticket_created")
    assert "bot_changed" in heard and "ray" not in heard and "draft" not in heard


@pytest.mark.parametrize("how", ["revoke", "remove", "expire"])
def test_a_token_stops_at_once_with_its_streams_and_sign_ins(host, how):
    host.post("/v1/people", name=how, role="viewer")
    issued = host.post(
        "/v1/tokens", name="t", person=how, expires_in_seconds=2 if how == "expire" else None
    )
    headers = bearing(issued["token"])
    visitor = Visitor(host, host.request("POST", "/v1/login", {}, headers)[1]["url"])
    assert visitor.read("/").h1.text == how
    with closing(following(host, issued["token"], "")) as connection:
        stream = connection.getresponse()
        if how == "expire":
            until(lambda: host.get(f"/v1/tokens/{issued['id']}")["state"] == "expired")
        else:
            host.post(
                f"/v1/tokens/{issued['id']}/revoke"
                if how == "revoke"
                else f"/v1/people/{how}/remove"
            )
        host.post("/v1/tickets", title="Too late")
        assert b"ticket_created" not in stream.read()
    assert visitor.request("/")[0] == host.request("GET", "/v1/me", None, headers)[0] == 401


def test_a_token_is_shown_once_and_kept_as_a_hash(host):
    first, again = (host.post("/v1/tokens", "key", name="ci", scopes=["events"]) for _ in range(2))
    assert again == first | {"token": None}
    secret = first["token"].partition(".")[2].encode()
    assert not any(secret in it.read_bytes() for it in host.home.rglob("*") if it.is_file())
    assert host.request("GET", "/v1/me", None, bearing(first["token"][:-1]))[0] == 401


def test_a_repeated_key_and_a_stale_refusal_withhold_what_a_read_does(host):
    id, headers = host.ids["tkt"][0], bearing(host.tokens["sam"]) | {"Idempotency-Key": "edit"}
    edit = {"body": "New", "expected_version": host.get(f"/v1/tickets/{id}")["version"]}
    answers = [
        host.request("POST", f"/v1/tickets/{id}/edit", edit, it)
        for it in (headers, headers, bearing(host.tokens["sam"]))
    ]
    assert [(status, marks_in(it)) for status, it, _ in answers] == [
        (it, {"ticket"}) for it in (200, 200, 409)
    ]


def test_an_owner_manages_people_and_tokens_on_the_pages(host):
    owner = host.visitors["oli"]
    owner.submit(
        "/people", "add_person", name="ann", role="member", bots=["", "ada"], identities=[""]
    )
    owner.submit("/people", "change_person-ann", role="viewer", identities=["telegram:7", ""])
    ann = host.get("/v1/people/ann")
    assert [ann[it] for it in ("role", "bots", "identities", "changed_by")] == [
        "viewer",
        [],
        ["telegram:7"],
        "oli",
    ]
    page = owner.request("/people", owner.form("/people", "sign_in_person-ann"))[1].decode()
    visitor = Visitor(host, re.search(r"http://[^<]+/login/\w+", page)[0])
    assert visitor.read("/").h1.text == "ann"
    form = owner.form("/tokens", "issue_token-person") | {
        "name": "t",
        "person": "ann",
        "expires_in_seconds": "null",
    }
    token = re.search(r"tok_\d+\.[\w-]+", owner.request("/tokens", form)[1].decode())[0]
    assert host.request("GET", "/v1/me", None, bearing(token))[1]["name"] == "ann"
    assert token not in owner.read("/tokens").text
    host.post("/v1/people/oli", role="member")
    assert visitor.request("/")[0] == 401
    host.post("/v1/people/oli", role="owner")
