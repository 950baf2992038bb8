"""The commands by which a person decides, repairs, stops, pauses and reloads."""

from argparse import Namespace

from ...core.errors import Mistake, Refusal
from ..api_paths import is_id, path_of
from ..client import Client, path
from ..command import argument, command, flag
from ..output import count, note, safe

DECISION = (
    argument("id", metavar="ID", help="as `wakeful approvals` shows it"),
    argument(
        "--reason", metavar="TEXT", help="kept with the decision; a denial's is shown to the model"
    ),
    flag("--together", "answer all that still wait of the approvals that were asked with it"),
)
REPAIR = (
    argument("words", metavar="ID", nargs="*", help="Sources or Turns; or, with --all, the bot"),
    flag("--all", "each of a bot's Sources that needs repair"),
)


@command(
    *DECISION,
    argument(
        "--scope",
        choices=("once", "assignment", "always"),
        default="once",
        help="also grant its command or host to this Assignment, or always; default: once",
    ),
)
def allow(arguments: Namespace) -> None:
    """Allow one call, with exactly the arguments that `wakeful approvals` shows."""
    _decide(arguments, "allow", arguments.scope)


@command(*DECISION)
def deny(arguments: Namespace) -> None:
    """Deny a call. The Assignment is told, and goes on."""
    _decide(arguments, "deny")


def _decide(arguments: Namespace, decision: str, scope: str = "once") -> None:
    client, together = Client(arguments.home), arguments.together
    where = path_of(arguments.id, ("apr",))
    first = client.post(
        where, decision=decision, reason=arguments.reason, scope=scope, together=together
    )
    others = [client.get(path("approvals", id)) for id in first["asked_with"] if together]
    for it in first, *others:
        print(safe(f"{it['id']} ({it['tool']}) is {it['state']}."))
        if covers := it["offers"].get(it["scope"]):
            how_long = "always" if it["scope"] == "always" else f"to {it['assignment_id']}"
            print(safe(f"Granted {how_long}: {covers}. See `wakeful grants`."))


@command(*REPAIR, flag("--now", "have Turns that their provider holds call it at once"))
def retry(arguments: Namespace) -> int:
    """Make Sources that need repair ready again, for a new Turn."""
    if not arguments.now:
        return _repair(arguments, "retry", "Retried")
    if arguments.all or not arguments.words:
        raise Mistake("--now takes the ids of held Turns; `wakeful turns` lists them")
    client = Client(arguments.home)
    for where in [path_of(id, ("turn",), "try-now") for id in arguments.words]:
        print(f"{client.post(where)['id']} tries now.")
    return 0


@command(
    *REPAIR,
    flag("--pending", "each of a bot's pending Sources, which it will then never see"),
    argument("--conversation", metavar="NAME", help="with --pending: only those that wait there"),
)
def dismiss(arguments: Namespace) -> int:
    """Set aside Sources that need repair, or that are pending."""
    if arguments.conversation is not None and (arguments.all or not arguments.pending):
        raise Mistake("--conversation goes with --pending, and not with --all")
    if not arguments.pending:
        return _repair(arguments, "dismiss", "Dismissed")
    if len(arguments.words) > 1:
        raise Mistake("--pending takes one bot; a pending Source's id needs no option")
    client, dismissed, more = Client(arguments.home), 0, True
    where = path("bots", client.bot(next(iter(arguments.words), None)), "inbox", "dismiss-pending")
    while more:
        answer = client.post(where, conversation=arguments.conversation)
        dismissed, more = dismissed + answer["count"], answer["more"]
    print(f"Dismissed {count(dismissed, 'pending Source')}.")
    return _repair(arguments, "dismiss", "Dismissed") if arguments.all else 0


def _repair(arguments: Namespace, action: str, done: str) -> int:
    client, words = Client(arguments.home), arguments.words
    if len(words) > 1 if arguments.all else not words:
        listed = "`wakeful inbox --state needs_repair` lists them"
        raise Mistake(f"give either Sources' ids or `--all BOT`; {listed}")
    if arguments.all:
        answer = client.post(path("bots", client.bot(next(iter(words), None)), "inbox", action))
        print(f"{done} {count(answer['count'], 'Source')}.")
        return 0
    status = 0
    for where in [path_of(id, ("src", "turn"), action) for id in words]:
        try:
            answer = client.post(where)
            print(f"{done} {answer.get('id') or count(answer['count'], 'Source')}.")
        except Refusal as refusal:
            note(f"wakeful: {refusal}")
            status = 1
    return status


@command(argument("id", metavar="ID", help="turn_… or asg_…"))
def stop(arguments: Namespace) -> None:
    """Stop a Turn or an Assignment. What a person stopped, only a person starts again."""
    client = Client(arguments.home)
    it = client.post(path_of(arguments.id, ("turn", "asg"), "stop"))
    if assignment := it.get("assignment_id", it["id"]):
        again = f"`wakeful resume {assignment}` takes the work up again."
    elif client.get(path("sources", it["source_ids"][0]))["state"] == "needs_repair":
        again = f"`wakeful retry {it['id']}` takes the work up again."
    else:
        again = "The bot waits for your next message."
    print(f"Stopped {it['id']}. {again}")


@command(argument("bot", metavar="BOT", nargs="?", help="default: the whole Host"))
def pause(arguments: Namespace) -> None:
    """Hold the work of a bot, or of the Host. Sources are still admitted, and wait."""
    bot = arguments.bot
    Client(arguments.home).post(path("pause") if bot is None else path("bots", bot, "pause"))
    undo = f"wakeful resume {bot or ''}".rstrip()
    print(f"{bot or 'The Host'} is paused. `{undo}` lets it go on.")


@command(
    argument("whom", metavar="BOT|ASSIGNMENT_ID", nargs="?", help="default: the whole Host"),
    argument("--text", default="", help="a request for the Assignment"),
)
def resume(arguments: Namespace) -> None:
    """Let a paused bot or Host go on, or start an Assignment again."""
    client, whom = Client(arguments.home), arguments.whom
    if is_id(whom, "asg"):
        it = client.post(path("assignments", whom, "resume"), text=arguments.text)
        print(f"{it['id']} is {it['activity']}.")
        return
    if arguments.text:
        raise Mistake("--text is for an Assignment; `wakeful send` gives a bot a message")
    client.post(path("resume") if whom is None else path("bots", whom, "resume"))
    print(f"Resumed {whom or 'the Host'}.")
    for bot in [client.get(path("bots", whom))] if whom else client.items(path("bots")):
        if bot["state"] == "paused":
            other = "wakeful resume" if whom else f"wakeful resume {bot['name']}"
            note(f"But {bot['reason']} too: `{other}`.")


@command()
def reload(arguments: Namespace) -> None:
    """Put edited YAML into force. If it is bad, the last good settings stay."""
    print(f"Reloaded: {count(Client(arguments.home).post(path('reload'))['bots'], 'bot')}.")
