"""A death before or after any commit of a step whose call carries the reply."""

from support.crash_sweep import Job, sweep
from support.rig import together

from wakeful.models.scripted import call, say

NOTE = call("save_note", text="Likes tea.", reply="Noted.")


def said_after(tmp_path, step):
    """Gives what the bot said, its notes, and how many schedules and watches it set."""

    async def play(host):
        await host.send("ada", "please", key="first")
        await host.settle()
        said = [it.text for it in host.records("message_sent") if it.fact.author == "bot"]
        notes = "".join(it.read_text() for it in (host.home / "memory").rglob("*.md"))
        made = host.records("schedule_set") + host.records("watch_set")
        return said, notes.splitlines(), len(made)

    return sweep(tmp_path, Job(play, lambda ask: say("Asked again.") if ask.results else step))


def test_a_step_that_works_sends_its_replies_once_with_no_further_model_call(tmp_path):
    reminder = call("set_schedule", text="Tea.", at="12:10", plain=True, reply="Set.")
    assert said_after(tmp_path, together(reminder, NOTE)) == (
        ["Set.\n\n(Next: Friday 2027-01-15 12:10 UTC)\n\nNoted."],
        ["Likes tea."],
        1,
    )


def test_no_death_lets_a_reply_out_while_a_call_of_its_step_waits_for_approval(tmp_path):
    watch = call("set_watch", text="Tell me.", command="df", reply="Watching.")
    assert said_after(tmp_path, together(NOTE, watch)) == (["Asked again."], ["Likes tea."], 0)
