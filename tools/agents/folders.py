"""An agent's folder in the home: the HOME in which it keeps its session, and our note of that."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json

from ...core.erasure.facts import TextErased
from ...core.erasure.rows import ERASURES_INDEX
from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.reader import Reader
from ...core.merge_requests.rows import merge_request_of
from ...core.turns.rows import transcript_of
from .. import atomic_files
from ..git.folders import remove_tree
from ..safe_open import folder_at

FOLDER = "agents"


class SavedSession(Struct, frozen=True):
    # The last record of the transcript when the folder was made.
    since: int
    session: str = ""
    # The agent's last finished answer when it was last prompted. If that is still its last, the
    # prompt was interrupted.
    prompted_after: int = -1
    # The session's cost so far, as the agent last gave it.
    cost: float = 0


class AgentFolder:
    def __init__(self, home: Path, assignment: int) -> None:
        self.assignment = assignment
        self._path = home / FOLDER / ids.public(ids.ASSIGNMENT, assignment)
        self.agents_home = self._path / "home"

    def read(self) -> SavedSession | None:
        try:
            return json.decode((self._path / "session.json").read_bytes(), type=SavedSession)
        except (FileNotFoundError, DecodeError):
            return None

    def save(self, saved: SavedSession) -> None:
        atomic_files.replace(self._path / "session.json", json.encode(saved))

    def write_files(self, files: Mapping[str, str]) -> None:
        """The agent can write its HOME, so no link that it left there is followed."""
        self.agents_home.mkdir(mode=0o700, exist_ok=True)
        for path, text in files.items():
            *parts, name = path.split("/")
            with folder_at(self.agents_home, parts, create=True) as folder:
                flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK
                with open(os.open(name, flags, 0o600, dir_fd=folder), "wb") as file:
                    file.write(text.encode())

    def is_stale(self, reader: Reader) -> bool:
        """Whether it may hold text that was forgotten, or its work is merged or abandoned."""
        if not (saved := self.read()):
            return self._path.exists()
        if (merge := merge_request_of(reader, self.assignment)) and merge.state != "open":
            return True
        name = transcript_of("", "", self.assignment)
        erasures = (reader.record(seq).fact for seq in reader.walk(ERASURES_INDEX, saved.since))
        return any(isinstance(it, TextErased) and name in it.transcripts for it in erasures)

    def remove(self) -> None:
        remove_tree(self._path)


def folders_in(home: Path) -> list[AgentFolder]:
    folders = []
    for path in (home / FOLDER).glob(f"{ids.ASSIGNMENT}_*"):
        with suppress(Refusal):
            folders.append(AgentFolder(home, ids.parse(ids.ASSIGNMENT, path.name)))
    return folders
