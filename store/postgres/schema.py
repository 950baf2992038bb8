"""The tables. All the homes in a database share them, and each row names its home."""

from ...core.errors import Mistake
from .database import Database

TABLES = {
    "wakeful_homes": """
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        name text NOT NULL UNIQUE,
        last_seq bigint NOT NULL DEFAULT 0,
        epoch bigint NOT NULL DEFAULT 0,
        leader text NOT NULL DEFAULT '',
        leader_url text NOT NULL DEFAULT '',
        leader_hooks_url text NOT NULL DEFAULT '',
        renewed_at timestamptz NOT NULL DEFAULT '-infinity',
        successor text NOT NULL DEFAULT '',
        token_digest text NOT NULL DEFAULT '',
        bots text[] NOT NULL DEFAULT '{}',
        moved_out boolean NOT NULL DEFAULT false
    """,
    # `record` has one record's bytes, as in LMDB, or a bundle of them that ends at `seq`.
    # `commit_end` is the last `seq` of its commit.
    "wakeful_log": """
        home bigint NOT NULL,
        seq bigint NOT NULL,
        commit_end bigint NOT NULL,
        record bytea NOT NULL,
        PRIMARY KEY (home, seq)
    """,
    # The standbys that could lead now.
    "wakeful_standbys": """
        home bigint NOT NULL,
        host text NOT NULL,
        started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
        seen_at timestamptz NOT NULL DEFAULT clock_timestamp(),
        PRIMARY KEY (home, host)
    """,
    "wakeful_blobs": """
        home bigint NOT NULL,
        name text NOT NULL,
        data bytea NOT NULL,
        PRIMARY KEY (home, name)
    """,
    # Notes and sign-ins. `area` is their folder in the home.
    "wakeful_files": """
        home bigint NOT NULL,
        area text NOT NULL,
        name text NOT NULL,
        digest text NOT NULL,
        data bytea NOT NULL,
        PRIMARY KEY (home, area, name)
    """,
    "wakeful_outputs": """
        home bigint NOT NULL,
        answer bigint NOT NULL,
        call bigint NOT NULL,
        data bytea NOT NULL,
        PRIMARY KEY (home, answer, call)
    """,
}
RIGHTS = ["SELECT", "INSERT", "UPDATE", "DELETE"]

_MISSING = "SELECT name FROM unnest(%(tables)s::text[]) name WHERE to_regclass(name) IS NULL"
_LACKING = """
    SELECT needed || ' on ' || name
    FROM unnest(%(tables)s::text[]) name, unnest(%(rights)s::text[]) needed
    WHERE NOT has_table_privilege(name, needed)
"""


def prepare(database: Database) -> int:
    """Makes whatever is missing, checks the user's rights, and gives the home's id."""
    values = {"tables": list(TABLES), "rights": RIGHTS, "name": database.settings.name}
    # Notes can have names in any script. SQL_ASCII stores UTF-8 as it is given.
    if (encoding := database.run("SHOW server_encoding")[0][0]) not in ("UTF8", "SQL_ASCII"):
        raise Mistake(f"{database.title} has the encoding {encoding}; make one with ENCODING UTF8")
    with database.transaction():
        # Hosts that start together would otherwise both make the tables.
        database.run("SET LOCAL lock_timeout = '30s'")
        database.run("SET LOCAL idle_in_transaction_session_timeout = '10s'")
        database.run("SELECT pg_advisory_xact_lock(hashtextextended('wakeful/tables', 0))")
        for (table,) in database.run(_MISSING, values):
            database.run(f"CREATE TABLE IF NOT EXISTS {table} ({TABLES[table]})")
        if lacking := [right for (right,) in database.run(_LACKING, values)]:
            raise Mistake(f"the user of {database.title} lacks a right: {', '.join(lacking)}")
        found = database.run("SELECT id FROM wakeful_homes WHERE name = %(name)s", values)
        found = found or database.run(
            "INSERT INTO wakeful_homes (name) VALUES (%(name)s) RETURNING id", values
        )
    return int(found[0][0])
