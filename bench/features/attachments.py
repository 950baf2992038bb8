"""A message with a file, fetching the file, and the prompt that names it."""

from base64 import b64encode
from functools import partial
from random import randbytes

from wakeful.core.transcripts.transcript import Transcript
from wakeful.store.journal import Store, journal_folder

from ..measure import typical_ms
from ..scratch import scratch_daemon

SIZE = "a file of 2 MB"


def run(scale: int) -> dict[str, float]:
    data = b64encode(randbytes(2_000_000 * scale)).decode()
    files = [{"name": "report.pdf", "media_type": "application/pdf", "data": data}]
    with scratch_daemon() as daemon:
        daemon.configure({"door": {"max_body_bytes": 64 << 20}})
        send = partial(daemon.start().post, "/v1/bots/ada/messages", text="Read it.", files=files)
        [id] = send()["file_ids"]
        daemon.turns_ended(1)
        with Store(journal_folder(daemon.home)) as store:
            assert "report.pdf" in Transcript.before(store, "ada/dm", 0).entries[0].text
            loading_ms = typical_ms(Transcript.before, store, "ada/dm", 0)
        return {
            "transcript that names a file, library": loading_ms,
            "file fetched, HTTP": typical_ms(daemon.get, f"/v1/files/{id}"),
            "message with a file, HTTP": typical_ms(send),
        }
