"""Rule 36 in chats: a sender who is tied to a person has that person's name and role."""

import pytest
from support.chat_host import EVERY_SERVER
from support.daemon import script, until

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.people.rules import AddPerson
from wakeful.models.scripted import call, say


def tie(host, name, role, id):
    person = AddPerson(name, role, identities=(f"{host.server.name}:{id}",), by=THE_OWNER)
    host.run(lambda: host.site.ingress.submit(person))


@pytest.mark.parametrize("server", EVERY_SERVER, indirect=True, ids=lambda kind: kind.name)
def test_a_tied_member_is_heard_by_name_though_the_channel_does_not_list_them(host, server):
    host.configure(senders=[])
    host.start()
    tie(host, "sam", "member", server.guest)
    server.say(server.guest, "hello")
    (source,) = host.sources(1)
    assert (source.sender, source.trusted) == ("sam", False)
    assert [(it.conversation, it.state) for it in host.outbox()] == [(source.conversation, "sent")]


def test_a_role_decides_who_may_press_the_buttons_whatever_the_lists_say(host, server):
    host.script = script(call("shell", command="true"), say("done"))
    host.start()
    tie(host, "kim", "approver", server.guest)
    tie(host, "vic", "viewer", server.approver)
    server.say(server.owner, "DELEGATE", server.group, mention=True)
    (asked,) = server.to(server.guest)
    server.press(server.approver, asked, "Allow")
    assert "Only an owner" in until(lambda: server.told)[0]
    server.press(server.guest, asked, "Deny")
    assert until(lambda: host.facts("approval_settled"))[0].fact.by == "kim"
