"""Rule 11: which model a step goes to, and when. Turns share each endpoint's backoff and cap."""

from ..kernel.backoff import backoff_seconds
from ..kernel.world import World
from ..turns.rows import Turn
from ..turns.tables import TURNS
from .tries import EndpointState, Failure, Rank, endpoint_key

MAX_RETRY_AFTER_SECONDS = 86400
# When this many Turns in a row fail their first try, the endpoint itself is at fault.
FAILURES_TO_BLAME_ENDPOINT = 3


def endpoints_of(world: World, turn: Turn) -> dict[str, EndpointState]:
    """By the name of each of the role's models, in the order of their fallbacks."""
    names = world.setup.home.profiles[turn.bot].model_names(turn.role)
    return {name: endpoint_of(world, name) for name in names}


def endpoint_of(world: World, name: str) -> EndpointState:
    model = world.setup.home.settings.models[name]
    endpoint = world.endpoints.get(key := endpoint_key(model))
    if endpoint is None:
        endpoint = world.endpoints[key] = EndpointState(world.undo)
    if endpoint.max_calls != model.max_calls:
        endpoint.max_calls = model.max_calls
    return endpoint


def choose(world: World, endpoints: dict[str, EndpointState], rank: Rank) -> str | None:
    """The first model that is not backing off. With None, the Turn has joined the queue for one."""
    for name, endpoint in endpoints.items():
        if world.now < endpoint.opens_at(rank):
            _wait_for(world, endpoint, rank)
            continue
        first = endpoint.first_waiting()
        is_next = endpoint.invited == rank[2] or not first or world.now < endpoint.opens_at(first)
        if is_next and len(endpoint.calls) < endpoint.max_calls:
            for other in endpoints.values():
                other.waiting.pop(rank[2], None)
            return name
        _wait_for(world, endpoint, rank)
        break
    return None


def _wait_for(world: World, endpoint: EndpointState, rank: Rank) -> None:
    endpoint.enqueue(rank)
    world.changed_endpoints[endpoint] = None


def serve_endpoint(world: World, endpoint: EndpointState) -> None:
    """Wakes the first Turn in the queue, if it may call now, and takes it off the queue."""
    endpoint.invited, rank, due = 0, endpoint.first_waiting(), None
    if rank and world.now < endpoint.opens_at(rank):
        due = endpoint.opens_at(rank)
    elif rank and len(endpoint.calls) < endpoint.max_calls:
        del endpoint.waiting[rank[2]]
        endpoint.invited = rank[2]
        world.touch(TURNS, rank[2])
        world.changed_endpoints[endpoint] = None
    world.timers.set(endpoint, due)


def begin_call(world: World, turn: Turn, model: str) -> None:
    endpoint = endpoint_of(world, model)
    endpoint.calls[turn.id] = endpoint.failures
    world.calling[turn.id] = endpoint
    if endpoint.failures:
        # This call finds out whether the trouble is over, and the others wait for that.
        endpoint.until = world.now + _backoff_seconds(world, endpoint)


def end_call(world: World, turn_id: int) -> None:
    if endpoint := world.calling.pop(turn_id, None):
        del endpoint.calls[turn_id]
        if endpoint.waiting:
            world.changed_endpoints[endpoint] = None


def note_answer(world: World, turn: Turn) -> None:
    """Ends the endpoint's backoff, unless this call began before the last failure."""
    endpoint = world.calling[turn.id]
    if endpoint.calls[turn.id] == endpoint.failures:
        endpoint.recover()


def note_failure(
    world: World, turn: Turn, failure: Failure, retry_after_seconds: float, is_first_try: bool
) -> None:
    """Backs off the whole endpoint if the server asks for that, or if several Turns fail."""
    endpoint, retry = world.calling[turn.id], world.setup.home.settings.retry
    if failure.trouble == "passing" and not (retry_after_seconds or endpoint.failures):
        endpoint.unexplained_failures += is_first_try
        if endpoint.unexplained_failures < FAILURES_TO_BLAME_ENDPOINT:
            return
    # Calls that were under way together fail together, and count as one.
    endpoint.failures += endpoint.calls[turn.id] == endpoint.failures
    endpoint.failure = failure
    endpoint.until = world.now + _backoff_seconds(world, endpoint)
    asked_seconds = min(retry_after_seconds, MAX_RETRY_AFTER_SECONDS)
    endpoint.not_before = max(endpoint.not_before, world.now + asked_seconds)
    lasts = endpoint.failures >= retry.tries_before_hold or asked_seconds > retry.max_seconds
    if not endpoint.is_down and (lasts or failure.trouble == "spent"):
        endpoint.is_down = True
        for waiting in endpoint.waiting:
            world.touch(TURNS, waiting)


def _backoff_seconds(world: World, endpoint: EndpointState) -> float:
    retry = world.setup.home.settings.retry
    return backoff_seconds(endpoint.failures, retry.first_seconds, retry.max_seconds)
