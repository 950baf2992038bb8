from support.crash_sweep import Job, sweep

from wakeful.core.prompt import ModelError, Usage
from wakeful.models.scripted import say


def model(ask):
    shown = " ".join(entry.text for entry in ask.request.entries)
    if "POISON" in shown and ("POISON" not in ask.news or not ask.tools):
        raise ModelError("rejected", "HTTP 400")
    if "TRIGGER" in shown:
        raise ModelError("refused", "refused", usage=Usage(100))
    return say("whole" if "was not delivered" in ask.news else "stay_silent")


def test_corrections_refusals_and_a_history_set_aside_end_the_same_wherever_the_host_dies(tmp_path):
    async def play(host):
        for text in ("TRIGGER", "POISON", "one", "two"):
            await host.send("ada", text, key=text)
            await host.settle()
        said = [it.text[:13] for it in host.messages("ada") if it.author != "human"]
        return said, [turn.state for turn in host.turns("ada")]

    # A death makes the Turn try its history again before it leaves it out.
    assert sweep(tmp_path, Job(play, model, calls_at_once=3)) == (
        ["Turn 1 failed", "whole", "Turn 3 failed", "The model wou", "whole"],
        ["failed", "succeeded", "failed", "succeeded"],
    )
