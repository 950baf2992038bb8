"""What the bot and its owner learn when a watch is set."""

from support.rig import Rig

from wakeful.core.watches.looks import Entries, LookFailed, RecordLook


def look(rig, finding):
    (order,) = rig.engine.world.looks.values()
    rig.do(RecordLook(order, finding))


def test_the_bot_learns_the_next_time_and_the_owner_at_once_of_a_wrong_url(tmp_path):
    rig = Rig(tmp_path, ada={"web": {"given_urls": "allow"}, "timezone": "Europe/Paris"})
    rig.send("Brief me from https://a.test/fed")
    made = rig.use("set_watch", text="Sum up.", feed="https://a.test/fed", cron="0 8 * * *")
    assert "2027-01-16 08:00" in made["next"]
    look(rig, LookFailed("status 404"))
    (told,) = rig.said("system")
    assert "first look" in told and "status 404" in told
    rig.wait(600)
    look(rig, Entries({}))
    assert [it.state for it in rig.alerts()] == ["cleared"]
