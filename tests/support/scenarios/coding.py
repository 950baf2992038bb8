"""A model, a function of the request alone, that takes a ticket from delegation to `done`.

Its coder's first commit is rejected, and its second is approved.
"""

import re

from support.rig import report

from wakeful.core.prompt import Answer, Input
from wakeful.models.scripted import call, say


def _last_call(ask):
    answers = [it for it in ask.request.entries if isinstance(it, Answer)]
    return answers[-1].calls[0].name if ask.results and not ask.news else ""


def _latest(ask, pattern):
    inputs = "\n".join(it.text for it in ask.request.entries if isinstance(it, Input))
    return re.findall(pattern, inputs)[-1]


def _orchestrator(ask):
    held = {"delegation_id": _latest(ask, r"dlg_\d+")}
    if "delegated it to you" in ask.news:
        task = {"title": "Greet", "instructions": "Greet the world.", "flow": "coder-review"}
        return call("create_assignment", **task, **held, reply="started")
    if 'status="merged"' in ask.news:
        done = {"status": "done", "result": "Merged", "reply": "merged"}
        return call("update_delegation", **held, expected_version=1, **done)
    if "HANDED OFF" in ask.news or "can go ahead" in ask.news:
        coder = _latest(ask, r'assignment_id="(asg_\d+)"')
        commit = _latest(ask, r"OFF (\w+)")
        return call("merge", assignment_id=coder, commit=commit, **held, reply="asked")
    return say("noted")


def _coder(ask):
    if "`hand-off`" in ask.news:
        return report("completed", "HANDED OFF " + _latest(ask, r"verdict on (\w+)"), final=True)
    if _last_call(ask) == "report_to_orchestrator":
        return say("handed off")
    if ask.news or "outcome unknown" in str(ask.results):
        greeting = "hello, world" if _latest(ask, r"state `(\w+)`") == "fix" else "hello, wrold"
        return call("write_file", path="greet.sh", content=f"echo {greeting}\n")
    return call("move_flow", transition="submit", note="Greet the world")


def _reviewer(ask):
    if "+echo hello, wrold" in ask.news:
        return call("give_verdict", verdict="changes_requested", findings="A word is misspelt.")
    return call("give_verdict", verdict="approved", findings="It greets the world.")


def coding(ask):
    if "give_verdict" in ask.tools:
        return _reviewer(ask)
    return _coder(ask) if ask.from_assignment else _orchestrator(ask)
