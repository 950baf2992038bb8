"""The demo's model. It is a script that knows one job, and says so."""

import asyncio
import re
from itertools import takewhile

from ..core.prompt import Answer, Input, ModelRequest, Usage
from ..models.base import Draft
from ..models.scripted import Ask, ScriptedModel, call, say

THINK_SECONDS = 0.2
WORD_SECONDS = 0.02

LABEL = "(Scripted model: whatever you write, I know only this job.)"
COMMAND = "grep FAILED nightly.log"
_SOURCE = re.compile(r"<source ([^\n]*)>\n(.*?)\n</source>", re.DOTALL)
_OUTCOMES = {
    "completed": "{}",
    "blocked": "I could not finish. {} Write again for another try.",
    "failed": "The Assignment failed. {} Write again for another try.",
    "interrupted": "The Assignment was interrupted. {} Write again for another try.",
    "stopped": "The Assignment is stopped. {} Write again to start another.",
}


class DemoModel(ScriptedModel):
    """A scripted model that takes its time and streams, as a real one does."""

    def __init__(self) -> None:
        super().__init__(script)

    async def answer(self, request: ModelRequest, draft: Draft) -> tuple[Answer, Usage]:
        pieces: list[str] = []
        await asyncio.sleep(THINK_SECONDS)
        answered = await super().answer(request, pieces.append)
        for word in re.findall(r"\S+\s*", "".join(pieces)):
            draft(word)
            await asyncio.sleep(WORD_SECONDS)
        return answered


def script(ask: Ask) -> Answer:
    if not ask.tools:
        return say("So far, the person has asked about the nightly build, and I have delegated it.")
    return _work(ask) if ask.from_assignment else _orchestrate(ask)


def _orchestrate(ask: Ask) -> Answer:
    match ask.results:
        case [{"assignments": list(assignments)}]:
            for it in assignments:
                if it["activity"] in ("running", "held", "awaiting_approval"):
                    wait = "It needs your approval to run its command."
                    return say(
                        f"I am still on the nightly build, in {it['assignment_id']}. {wait} {LABEL}"
                    )
            instructions = "Find out from nightly.log why last night's build failed."
            return call(
                "create_assignment", title="Check the nightly build", instructions=instructions
            )
        case [{"error": error}]:
            return say(f"I could not start on the nightly build: {error}")
        case [_]:
            return say(f"I'll find out why the nightly build failed, and tell you. {LABEL}")
    sources = _SOURCE.findall(ask.news)
    outcomes = [outcome for labels, text in sources if (outcome := _outcome(labels, text))]
    if outcomes:
        return say("\n\n".join(outcomes))
    if any('kind="message"' in labels for labels, _ in sources):
        return call("list_assignments")
    return say(f"Noted. Send me a message, and I'll check the nightly build. {LABEL}")


def _outcome(labels: str, text: str) -> str:
    found = re.search(r'kind="(report|notice)".* status="(\w+)"', labels)
    if not found or found.groups() == ("notice", "completed"):
        return ""
    return _OUTCOMES.get(found[2], "").format(text)


def _work(ask: Ask) -> Answer:
    # Counted from the last request, so that a resumed Assignment does the job again.
    since = takewhile(lambda entry: not isinstance(entry, Input), reversed(ask.request.entries))
    match sum(isinstance(entry, Answer) for entry in since), ask.results:
        case 0, _:
            return _report("progress", "The build's log is nightly.log.")
        case 1, _:
            return _report("progress", "I will search it for failures.")
        case 2, _:
            return call("shell", command=COMMAND)
        case 3, [{"exit_code": 0, "output": str(output)}]:
            found = output.removeprefix("FAILED").strip()
            return _report("completed", f"One test broke the build: {found}.")
        case 3, [result]:
            why = result.get("error") or result.get("output")
            return _report("blocked", f"`{COMMAND}` gave no answer: {why}.")
    return say("That is all.")


def _report(status: str, summary: str) -> Answer:
    return call("report_to_orchestrator", status=status, summary=summary)
