"""A team at work, with a marked text in every place that someone should not reach."""

import re
from base64 import b64encode

from support.daemon import until

from wakeful.core.prompt import ModelError
from wakeful.models.scripted import call, say

# No one but an owner is given this bot, so even its name is a marked text.
HIDDEN = "zorblat"
SCHEDULE = {"name": "leap", "cron": "0 8 29 2 *", "text": "MARK-owner"}
WATCH = {"name": "scans", "cron": "0 8 29 2 *", "folder": "incoming", "text": "MARK-owner"}
BOTS = {"ada": {"schedules": [SCHEDULE], "watches": [WATCH]}, HIDDEN: {}}
PEOPLE = {"oli": "owner", "kim": "approver", "sam": "member", "lee": "member", "vic": "viewer"}


def answer(ask):
    marks = " ".join(re.findall(r"MARK-\w+", ask.news))
    if ask.from_assignment:
        is_hidden = "hidden" in ask.request.entries[0].text
        return call("shell", command=f"echo MARK-{'owner' if is_hidden else 'approval'}")
    if "FAIL" in ask.news:
        raise ModelError("lasting", "MARK-owner is why")
    if "DELEGATE" in ask.news:
        return call("create_assignment", title=marks, instructions=ask.news, reply=marks)
    return say(f"You said {marks}")


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def play(daemon):
    """Starts the Daemon, and gives each person's token."""
    daemon.model.script = answer
    daemon.configure(**BOTS)
    daemon.start()
    tokens = {}
    for name, role in PEOPLE.items():
        daemon.post("/v1/people", name=name, role=role, bots=["ada"])
        tokens[name] = daemon.post("/v1/tokens", name="laptop", person=name)["token"]

    def send(token, text, mark):
        file = {"name": mark, "media_type": "text/plain", "data": b64encode(mark.encode()).decode()}
        body = {"text": f"{text} {mark}", "files": [file]}
        assert (
            daemon.request("POST", "/v1/bots/ada/messages", body, token and bearing(token))[0]
            == 200
        )

    daemon.post("/v1/bots/ada/events", topic="ci", text="MARK-owner")
    send(None, "DELEGATE", "MARK-owner")
    send(tokens["lee"], "DELEGATE", "MARK-lee")
    send(tokens["sam"], "Hello", "MARK-sam")
    daemon.send("DELEGATE hidden MARK-owner", HIDDEN)
    daemon.turns_ended(3)
    send(tokens["sam"], "FAIL", "MARK-sam")
    for mark, where in ("owner", "dm"), ("lee", "person:lee"), ("sam", "person:sam"):
        daemon.post("/v1/bots/ada/notes", name="own", text=f"MARK-{mark}", conversation=where)
    daemon.post("/v1/bots/ada/notes", name="for-all", text="MARK-owner", shared=True)
    daemon.post("/v1/tags", name="MARK-ticket")
    ticket = daemon.post("/v1/tickets", title="MARK-ticket", body="FAIL")["id"]
    daemon.post(f"/v1/tickets/{ticket}/delegations", bot="ada")
    daemon.turns_ended(5)
    until(lambda: len(daemon.items("/v1/approvals")) == 3, "three approvals")
    until(lambda: not daemon.get("/v1/status")["running_turns"], "rest")
    return tokens
