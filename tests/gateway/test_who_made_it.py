"""Rule 36: every POST records who made it. A new route fails here until it is tried."""

import re

from msgspec import inspect, json
from support.daemon import until
from support.scenarios import team
from support.scenarios.team import HIDDEN, bearing

from wakeful.gateway.api.route_table import ROUTES
from wakeful.store.journal import Store, journal_folder

POSTS = {it.name: it for it in ROUTES if it.method == "POST"}
# These need a repository, a chat service, a model that is away or a standby, which the scene lacks.
BEYOND_THE_SCENE = {
    *("start_work", "merge", "abandon", "retry_delivery", "dismiss_delivery"),
    *("start_delegation", "try_turn_now", "hand_over"),
}


def first(host, path, **match):
    return until(lambda: host.items(f"/v1/{path}", **match), path)[0]["id"]


def change_work(host, ask):
    def failed(id):
        return until(lambda: host.items("/v1/bots/ada/inbox", id=id, state="needs_repair"))[0]

    for kind in "source", "turn", "inbox":
        id = host.send("FAIL")["id"]
        for repair in "retry", "dismiss":
            ask(f"{repair}_{kind}", failed(id)["turn_id" if kind == "turn" else "id"])
    transcript = host.get(f"/v1/assignments/{first(host, f'bots/{HIDDEN}/assignments')}/transcript")
    ask("stop_turn", re.search(r"turn_\d+", str(transcript))[0])
    approval = host.items("/v1/approvals", conversation="dm", bot="ada")[0]
    ask("decide_approval", approval["id"], decision="allow", scope="assignment")
    ask("revoke_grant", first(host, "grants"))
    for action in "stop_assignment", "resume_assignment":
        ask(action, approval["assignment_id"])
    for action in "pause_host", "pause_bot", "send_event", "send_message", "dismiss_pending":
        ask(action)
    ask("forget_source", id)
    for action in "reset_conversation", "forget_conversation":
        ask(action, conversation="person:sam")
    ask("cancel_schedule", first(host, "schedules"))
    ask("cancel_watch", first(host, "watches"))


def change_tickets(host, ask):
    id, tag = ask("create_ticket")["id"], ask("create_tag")["id"]
    ask("comment_on_ticket", id)
    ask("edit_ticket", id, title="Another")
    ask("set_tags", id, tag_ids=[tag], expected_tag_ids=[])
    ask("relate_tickets", id, relation="blocks", ticket_id=first(host, "tickets"))
    delegation = ask("delegate_ticket", id, person="sam")["id"]
    ask("update_delegation", delegation, status="waiting", waiting_reason="Which?")
    for action in "answer_delegation", "release_delegation":
        ask(action, delegation)
    ask("close_ticket", id, reason="completed")
    ask("reopen_ticket", id)
    ask("set_condition", id, state="required")
    for action in "rename_tag", "delete_tag":
        ask(action, tag)


def change_the_host(ask):
    ask("add_person", role="viewer")
    ask("change_person", role="member")
    ask("revoke_token", ask("issue_token", scopes=["events"])["id"])
    for action in "sign_in_person", "remove_person", "resume_bot", "resume_host":
        ask(action)


def test_every_post_leaves_a_fact_with_its_callers_name(daemon):
    tokens, asked = team.play(daemon), []

    def ask(action, id="", caller="oli", **body):
        route = POSTS[action]
        fields = inspect.type_info(route.hints["body"]).fields if "body" in route.hints else ()
        for name in {it.encode_name for it in fields if it.required} - set(body):
            is_version, thing = name == "expected_version", route.path.partition("{id}")[0] + id
            body[name] = daemon.get(thing)["version"] if is_version else f"text{len(asked)}"
        before, where = daemon.get("/v1/status")["facts"], route.path
        where = where.format(id=id, bot="ada", name="vic")
        headers = bearing(tokens[caller]) if caller in tokens else None
        status, answer, _ = daemon.request("POST", where, body, headers)
        assert status == 200, (action, answer)
        asked.append((action, caller, before, daemon.get("/v1/status")["facts"]))
        return answer

    change_work(daemon, ask)
    change_tickets(daemon, ask)
    change_the_host(ask)
    # The Host's own token takes another way through a route.
    for caller in "oli", "owner":
        for action in "login", "write_note", "reload", "compact_journal":
            ask(action, caller=caller)
    daemon.kill()
    with Store(journal_folder(daemon.home)) as store:
        facts = {it.seq: json.encode(it.fact).decode() for it in store.history()}
    unnamed = [
        (action, caller)
        for action, caller, before, after in asked
        if not any(f'"{caller}"' in facts[seq + 1] for seq in range(before, after))
    ]
    assert unnamed == []
    assert {it[0] for it in asked} == set(POSTS) - BEYOND_THE_SCENE
