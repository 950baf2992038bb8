from support.daemon import script, until
from support.rig import together

from wakeful.models.scripted import call, say


def test_a_step_is_granted_listed_and_revoked_by_commands(daemon, model):
    both = together(call("shell", command="echo a"), call("shell", command="echo \x1b[2Jb"))
    model.script = script(both, say("done"))
    daemon.start().send("DELEGATE")
    first, _ = until(lambda: daemon.items("/v1/approvals"))
    allowed = daemon.cli("allow", first["id"], "--scope", "always", "--together").stdout
    assert allowed.count("Granted always: shell with exactly this command") == 2
    revoked, kept = daemon.items("/v1/grants")
    daemon.cli("revoke", revoked["id"])
    listed = daemon.cli("grants").stdout
    assert kept["id"] in listed and revoked["id"] not in listed and r"echo \u001b[2Jb" in listed
    assert "Revoked by owner" in daemon.cli("grants", "ada", "--state", "any").stdout
