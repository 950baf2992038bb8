"""A request shares its transcript's entries, and still stays as it was built."""

from itertools import product

import pytest

from wakeful.core.prompt import EntriesSoFar, Input
from wakeful.core.transcripts.next_request import next_request
from wakeful.core.transcripts.transcript import Transcript


@pytest.mark.parametrize("count", [0, 1, 4])
def test_entries_read_as_a_copy_would_after_their_list_has_grown(count):
    growing = [Input(str(number)) for number in range(count)]
    entries, copy = EntriesSoFar(growing), tuple(growing)
    growing += [Input("later")] * 3
    assert (len(entries), tuple(entries), tuple(reversed(entries))) == (count, copy, copy[::-1])
    assert Input("later") not in entries and repr(entries) == repr(copy)
    assert all(entries[place] is copy[place] for place in range(-count, count))
    for place in (count, -count - 1):
        with pytest.raises(IndexError):
            entries[place]
    ends = [None, *range(-6, 7)]
    for start, stop, step in product(ends, ends, (None, -1, 2)):
        assert entries[start:stop:step] == copy[start:stop:step]


def test_a_request_keeps_the_input_that_its_failed_turn_leaves_unanswered(rig):
    transcript, requests = Transcript("ada/dm"), []
    for text in ("first", "second"):
        rig.send(text)
        transcript.catch_up(rig.disk)
        requests.append(next_request(transcript, rig.order()))
        rig.trouble("lasting")
    first, second = (" ".join(entry.text for entry in it.entries) for it in requests)
    assert "first" in first and "second" not in first
    assert "second" in second and "first\n" not in second
