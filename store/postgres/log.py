"""A home's log in the database, as any Host sees it: who leads, the records, and taking over."""

from msgspec import Struct
from msgspec.structs import asdict

from ...core.errors import Mistake
from .bundles import unbundled
from .database import Blocked, Database
from .schema import prepare

# All of these are measured by the database's clock, so the Hosts' clocks need not agree.
# A leader whose connection is open is replaced after this long with no renewal.
LEASE_SECONDS = 7
# A leader whose connection has closed is replaced this long after its last renewal.
CLOSED_SECONDS = 1
# After a restart of the database, the leader has this long to connect again.
RESTART_SECONDS = 2
# After a handover, only the chosen standby may lead for this long.
SUCCESSOR_SECONDS = 3
STANDBY_SECONDS = 5
# This bounds the memory of one page, since a record can hold a large file.
PAGE_RECORDS = 200

# The leader holds this advisory lock, shared, so that the end of its session shows at once.
LOCK = "hashtextextended('wakeful/' || current_schema() || '/' || id || '/' || epoch, 0)"
_SILENT = "extract(epoch FROM clock_timestamp()) - extract(epoch FROM renewed_at)"
_IS_VACANT = f"""
    CASE WHEN leader = '' THEN successor IN ('', %(host)s) OR {_SILENT} > {SUCCESSOR_SECONDS}
        WHEN {_SILENT} < {CLOSED_SECONDS} THEN false
        WHEN clock_timestamp() < pg_postmaster_start_time() + interval '{RESTART_SECONDS} s'
            THEN false
        ELSE {_SILENT} > {LEASE_SECONDS} OR pg_try_advisory_xact_lock({LOCK}) END
"""
_STANDING = f"""
    SELECT last_seq, epoch, leader, leader_url, leader_hooks_url, token_digest, bots, moved_out,
        renewed_at::text, {_IS_VACANT}
    FROM wakeful_homes WHERE id = %(home)s
"""
_TAKE_OVER = f"""
    UPDATE wakeful_homes
    SET epoch = epoch + 1, leader = %(host)s, leader_url = %(url)s,
        leader_hooks_url = %(hooks_url)s, token_digest = %(token_digest)s, bots = %(bots)s,
        successor = '', renewed_at = clock_timestamp()
    WHERE id = %(home)s AND epoch = %(epoch)s AND NOT moved_out AND {_IS_VACANT}
    RETURNING epoch, last_seq
"""
_END_BLOCKER = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity, wakeful_homes
    WHERE id = %(home)s AND backend_xid = wakeful_homes.xmax AND usename = current_user
        AND wait_event = 'ClientRead'
"""
_ROW_OF = "FROM wakeful_log WHERE home = %(home)s AND seq >= %(seq)s ORDER BY seq LIMIT 1"
_PAGE = f"""
    SELECT seq, record FROM wakeful_log WHERE home = %(home)s AND seq > %(after)s
        AND seq <= (SELECT commit_end {_ROW_OF})
    ORDER BY seq
"""
_IS_PRESENT = f"home = %(home)s AND seen_at > clock_timestamp() - interval '{STANDBY_SECONDS} s'"


class LogStanding(Struct, frozen=True):
    last_seq: int
    epoch: int
    leader: str
    leader_url: str
    leader_hooks_url: str
    token_digest: str
    bots: list[str]
    moved_out: bool
    # This changes whenever the leader writes or renews its lease.
    renewal: str
    # Whether the Host that asked may take over now.
    is_vacant: bool


class Candidate(Struct, frozen=True):
    """What a Host tells the others when it leads."""

    url: str
    hooks_url: str
    token_digest: str
    bots: list[str]


class Log:
    def __init__(self, database: Database, host: str) -> None:
        """`host` names this run of this Host."""
        self.database, self.host = database, host
        self.home = prepare(database)
        self.title = f"the journal `{database.settings.name}` in {database.title}"
        self._who = {"home": self.home, "host": host}

    def standing(self) -> LogStanding:
        if not (rows := self.database.run(_STANDING, self._who)):
            raise Mistake(f"{self.title} has been removed")
        return LogStanding(*rows[0])

    def page(self, after: int, last_seq: int) -> list[bytes]:
        """The next records, up to the end of a commit."""
        span = {"after": after, "seq": min(after + PAGE_RECORDS, last_seq)}
        records = unbundled(self.database.run(_PAGE, self._who | span))
        return [record for seq, record in records.items() if seq > after]

    def record(self, seq: int) -> bytes | None:
        rows = self.database.run(f"SELECT seq, record {_ROW_OF}", self._who | {"seq": seq})
        return unbundled(rows).get(seq)

    def take_over(self, epoch: int, candidate: Candidate) -> tuple[int, int] | None:
        """Ends `epoch` if it is still vacant. Gives the new epoch, and the log's last `seq`."""
        try:
            rows = self.database.run(_TAKE_OVER, self._who | asdict(candidate) | {"epoch": epoch})
        except Blocked:
            # A leader that froze between its statement and the commit would hold the row for good.
            self.database.run(_END_BLOCKER, self._who)
            return None
        return rows[0] if rows else None

    def stand_by(self) -> None:
        """Tells the leader that this Host could take over."""
        self.database.run(
            f"""
            WITH gone AS (DELETE FROM wakeful_standbys
                WHERE home = %(home)s AND host <> %(host)s AND NOT ({_IS_PRESENT}))
            INSERT INTO wakeful_standbys (home, host) VALUES (%(home)s, %(host)s)
            ON CONFLICT (home, host) DO UPDATE SET seen_at = clock_timestamp()
            """,
            self._who,
        )

    def withdraw(self) -> None:
        self.database.run(
            "DELETE FROM wakeful_standbys WHERE home = %(home)s AND host = %(host)s", self._who
        )

    def standbys(self) -> list[str]:
        """The newest comes first, since in a rolling upgrade that is the upgraded one."""
        rows = self.database.run(
            f"SELECT host FROM wakeful_standbys WHERE {_IS_PRESENT} AND host <> %(host)s"
            " ORDER BY started_at DESC",
            self._who,
        )
        return [host for (host,) in rows]
