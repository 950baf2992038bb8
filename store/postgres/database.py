"""A connection to the journal's database, and what its errors mean to a person."""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self

from ...core.errors import Mistake, how_to_install
from ...core.settings.journal import JournalSettings

try:
    import psycopg
    from psycopg import errors
    from psycopg.conninfo import conninfo_to_dict

    from .prepared import Statement, Value
except ImportError:
    raise Mistake(f"a journal in PostgreSQL needs an extra: {how_to_install('postgres')}") from None

# The URL may set these otherwise. By TCP's own defaults, a dead peer goes unnoticed for hours.
DEFAULTS = {
    "application_name": "wakeful",
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "1",
    "tcp_user_timeout": "5000",
}
# A commit must be on the server's disk when it is answered, and a fence must see the newest epoch.
SESSION = """
    SELECT set_config('lock_timeout', '1s', false),
        set_config('default_transaction_isolation', 'read committed', false),
        CASE current_setting('synchronous_commit')
            WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END
"""
Connection = psycopg.Connection[tuple[Any, ...]]


class Away(Mistake):
    """The database cannot be used now. The statement that met this may have been committed."""


class Blocked(Away):
    """Another session holds a row that the statement needs. Nothing was changed."""


class Database:
    """One connection, which is made again after it is lost. One thread uses it at a time."""

    def __init__(self, settings: JournalSettings) -> None:
        self.settings = settings
        self.title = f"the database in {settings.postgres_env}"
        if not (url := os.environ.get(settings.postgres_env, "").strip()):
            raise Mistake(f"{settings.postgres_env} is not set; it holds the journal's URL")
        try:
            self._parameters: dict[str, Any] = DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error:
            # The library's message quotes the URL, which holds a password. The example has none,
            # since the log would blank it.
            raise Mistake(
                f"{settings.postgres_env} is not a PostgreSQL URL, such as"
                " postgresql://USER@HOST/DATABASE"
            ) from None
        # Otherwise a database made in the C locale gives bytes for text.
        self._parameters["client_encoding"] = "UTF8"
        # That would leave the end of a password in the host's name, which errors quote.
        if "://" in url and url.partition("?")[0].count("@") > 1:
            raise Mistake(
                f"{settings.postgres_env} has more than one @; write one in the password as %40"
            )
        self._connection: Connection | None = None
        self._prepared: dict[str, Statement] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_connected(self) -> bool:
        return self._connection is not None

    def run(self, statement: str, values: Mapping[str, object] | None = None) -> list[Any]:
        """Gives the rows. Outside `transaction`, each statement commits by itself."""
        with self._connected() as connection:
            cursor = connection.execute(statement, values, binary=values is not None)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def run_prepared(self, statement: str, values: Mapping[str, Value]) -> int | None:
        """`run` for the hot path. It gives the number in the first row, if there is a row."""
        with self._connected() as connection:
            if (prepared := self._prepared.get(statement)) is None:
                name = f"wakeful_{len(self._prepared)}"
                prepared = self._prepared[statement] = Statement(connection, name, statement)
            return prepared.run(values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connected() as connection, connection.transaction():
            yield

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            if self._connection is None:
                self._connection = psycopg.connect(autocommit=True, **self._parameters)
                self._connection.execute(SESSION)
            yield self._connection
        except errors.LockNotAvailable as error:
            raise Blocked(f"{self.title} is busy: {self._words(error)}") from None
        except (psycopg.OperationalError, errors.ReadOnlySqlTransaction) as error:
            self.close()
            raise Away(f"{self.title} cannot be used: {self._words(error)}") from None
        except (errors.InsufficientPrivilege, errors.InvalidSchemaName) as error:
            raise Mistake(
                f"the user of {self.title} lacks a right: {self._words(error)}. It needs CREATE on"
                " the schema at first, and then SELECT, INSERT, UPDATE and DELETE on the tables."
            ) from None
        except psycopg.Error as error:
            is_lost = self._connection is None or self._connection.closed
            self.close()
            kind = Away if is_lost else Mistake
            raise kind(f"{self.title} cannot be used: {self._words(error)}") from None

    def _words(self, error: psycopg.Error) -> str:
        return " ".join((error.diag.message_primary or str(error)).partition("\n")[0].split())

    def own_address(self) -> str:
        """The IP address by which this machine reaches the database, if it uses one."""
        with self._socket() as ours:
            return "" if ours.family == socket.AF_UNIX else str(ours.getsockname()[0])

    def cut(self) -> None:
        """From any thread: ends a statement that gets no answer, which then raises Away."""
        with suppress(OSError, psycopg.Error), self._socket() as ours:
            ours.shutdown(socket.SHUT_RDWR)

    def _socket(self) -> socket.socket:
        if (connection := self._connection) is None:
            raise ConnectionError("there is no connection")
        # Making a socket object of the copy does not change the descriptor's blocking mode.
        return socket.socket(fileno=os.dup(connection.fileno()))

    def close(self) -> None:
        connection, self._connection, self._prepared = self._connection, None, {}
        if connection:
            connection.close()
