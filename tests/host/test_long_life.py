"""Compaction, notes, large outputs and searching the past, through real actors."""

import re

from support.daemon import script
from support.hosting import in_loop
from support.rig import MODEL, together, write_home

from wakeful.core.conversations.rules import ResetConversation
from wakeful.core.erasure.forgetting import ForgetConversation
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Answer, Input, ModelError, Result
from wakeful.embed import rehearse
from wakeful.models.scripted import call, say

WINDOW = 16_000


def small_home(path, window=WINDOW, **profile):
    models = {"default": MODEL | {"context_tokens": window}}
    return write_home(path, {"models": models}, ada={"persona": "PERSONA"} | profile)


class Strict:
    """Refuses what a provider would, and writes summaries that are as long as it may."""

    def __init__(self, answer, window=WINDOW):
        self.answer, self.window, self.asks, self.summaries, self.overflows = (
            answer,
            window,
            [],
            [],
            0,
        )

    def __call__(self, ask):
        if self.size(ask) + (ask.request.max_output_tokens or 0) > self.window:
            self.overflows += 1
            raise ModelError("overflow", "the prompt is too long")
        owed = set()
        for entry in ask.request.entries:
            if isinstance(entry, Result):
                owed.remove(entry.call_id)
            else:
                assert not owed
                owed = {it.id for it in entry.calls} if isinstance(entry, Answer) else set()
        assert not owed and isinstance(ask.request.entries[0], Input)
        self.asks.append(ask)
        if ask.tools:
            return self.answer(ask)
        self.summaries.append(len(self.asks) - 1)
        rules = " ".join(set(re.findall(r"ALWAYS_\w+", ask.news)))
        words = int(re.search(r"at most (\d+) words", ask.request.prompt.system)[1])
        return say(rules + " etcetera" * (words * 4 // 5))

    @staticmethod
    def size(ask):
        return len(str(ask.request)) // 4


async def talk(host, *texts):
    for text in texts:
        await host.send("ada", text)
        await host.settle()


@in_loop
async def test_a_long_conversation_never_overflows_and_keeps_what_matters(tmp_path):
    model = Strict(lambda ask: say("a reply " * 40))
    async with rehearse(small_home(tmp_path), model) as host:
        await talk(
            host, "ALWAYS_IN_FRENCH", *(f"message {n}. " + "words " * 100 for n in range(150))
        )
        turns, said = host.turns("ada"), host.messages("ada")
    assert model.overflows == 0 and len(model.summaries) >= 3
    assert [it.state for it in turns] == ["succeeded"] * 151 and len(said) == 302
    for index in model.summaries:
        before, after = model.asks[index - 1], model.asks[index + 1]
        assert model.size(before) - model.size(after) >= WINDOW / 3 - 400
        assert "PERSONA" in after.request.prompt.system and "message" in after.news
        assert "ALWAYS_IN_FRENCH" in after.request.entries[0].text


@in_loop
async def test_a_long_assignment_keeps_its_instructions_and_its_calls_whole(tmp_path):
    steps = iter(range(25))

    def answer(ask):
        if ask.from_assignment and (step := next(steps, None)) is not None:
            summary = f"{step} " + "x " * 900
            return together(
                *[call("report_to_orchestrator", status="progress", summary=summary)] * 2
            )
        return script(
            call("report_to_orchestrator", status="failed", summary="x", expects_reply=True)
        )(ask)

    model = Strict(answer)
    async with rehearse(small_home(tmp_path), model) as host:
        await talk(host, "DELEGATE")
        assert host.assignments("ada")[0].activity == "idle"
    assert model.overflows == 0 and len(model.summaries) >= 2
    assert all(
        any(entry.text.startswith("Do the job.") for entry in it.request.entries)
        for it in model.asks
        if it.from_assignment
    )


@in_loop
async def test_a_providers_overflow_error_brings_a_compaction(tmp_path):
    model = Strict(lambda ask: say("a reply"))
    async with rehearse(small_home(tmp_path, window=128_000), model) as host:
        await talk(host, *["words " * 500] * 30)
        assert {it.state for it in host.turns("ada")} == {"succeeded"}
    assert model.overflows == len(model.summaries) >= 1


@in_loop
async def test_a_failed_summary_is_tried_twice_wipes_nothing_and_a_reset_mends_it(tmp_path):
    asks = []

    def answer(ask):
        asks.append(ask)
        return say("a reply" if ask.tools else "")

    async with rehearse(small_home(tmp_path), answer) as host:
        while not host.inbox("ada", "needs_repair"):
            await talk(host, "words " * 1000)
        assert sum(not ask.tools for ask in asks) == 2
        assert "conversation reset" in host.messages("ada")[-1].text
        await host._site.ingress.submit(ResetConversation("ada", "dm", by=THE_OWNER))
        await talk(host, "afresh")
        assert len(asks[-1].request.entries) == 1 and host.messages("ada")[0].text.startswith(
            "words"
        )


@in_loop
async def test_notes_and_the_past_outlive_a_reset_in_their_own_conversation(tmp_path):
    answers = iter(
        [
            call("save_note", note="pet", text="The cat is called Miso."),
            say("Saved."),
            call("search_conversation", words="MISO cat"),
            say("Miso."),
        ]
    )
    asks = []
    async with rehearse(
        write_home(tmp_path), lambda ask: asks.append(ask) or next(answers)
    ) as host:
        await talk(host, "My cat is Miso.")
        await host._site.ingress.submit(ResetConversation("ada", "dm", by=THE_OWNER))
        await talk(host, "What is my cat called? Miso?")
    assert "The cat is called Miso." in asks[2].news
    assert [hit["text"] for hit in asks[3].results[0]["hits"]] == ["My cat is Miso."]


@in_loop
async def test_a_large_output_goes_to_a_file_that_is_paged_and_then_forgotten(tmp_path):
    pages = []

    def answer(ask):
        if not ask.from_assignment:
            return script()(ask)
        if not ask.results:
            return call("shell", command="seq 30000; exit 3")
        pages.append(ask.results[0])
        offset = pages[-1].get("next_offset", 0)
        id = re.search(r'id="(.*?)"', pages[0]["cut"])[1]
        return say("read") if offset is None else call("read_output", id=id, offset=offset)

    async with rehearse(write_home(tmp_path, ada={"tools": {"shell": "allow"}}), answer) as host:
        await talk(host, "DELEGATE")
        assert pages[0]["exit_code"] == 3
        whole = "".join(page["text"] for page in pages[1:])
        assert whole.split()[1:] == [str(n) for n in range(1, 30001)]
        outputs = host._site.home.data / "outputs"
        assert list(outputs.rglob("*.txt"))
        await host._site.ingress.submit(ForgetConversation("ada", "dm", by=THE_OWNER))
        assert list(outputs.rglob("*.txt")) == []
