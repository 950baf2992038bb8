"""DBOS, on SQLite in WAL mode or on PostgreSQL."""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from dbos import DBOS, DBOSConfig

from .shape import MESSAGE, STEPS, Bots, model


@DBOS.step()
def ask(step: str, text: str) -> str:
    return model(step, text)


@DBOS.workflow()
def answer(text: str, steps: int) -> str:
    for step in STEPS[:steps]:
        text = ask(step, text)
    return text


def admit(bot: int) -> None:
    """Faster than `DBOS.send`. Nothing serves the queue, so admissions have the cores."""
    DBOS.enqueue_workflow("unserved", answer, MESSAGE, len(STEPS))


def configure(address: str) -> DBOSConfig:
    config = DBOSConfig(
        name="bench",
        application_version="1",
        system_database_url=address,
        db_engine_kwargs={"pool_pre_ping": False},
        enable_otlp=False,
        log_level="WARNING",
    )
    if not address.startswith("postgresql:"):
        # DBOS leaves the journal mode alone, and WAL stays set in the file.
        with closing(sqlite3.connect(address)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
        config["system_database_url"] = f"sqlite:///{address}"
        # SQLite has one writer, and the other connections sleep when they find it busy.
        config["sys_db_pool_size"] = 4
    return config


@asynccontextmanager
async def bots(address: str) -> AsyncIterator[Bots]:
    DBOS(config=configure(address))
    DBOS.launch()
    try:
        yield Bots(
            admit=admit,
            wake=lambda bot: answer(MESSAGE, 1),
            round_trip=lambda bot: answer(MESSAGE, len(STEPS)),
        )
    finally:
        DBOS.destroy()
