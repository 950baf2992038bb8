"""Splits a stream of Server-Sent Events, a whole read at a time."""


class EventSplitter:
    def __init__(self) -> None:
        # The pieces of a line that has not ended, and the data lines of an event that has not.
        self._line: list[bytes] = []
        self._data: list[bytes] = []
        self._name = b""
        self._is_after_return = False

    def feed(self, piece: bytes) -> list[tuple[bytes, bytes]]:
        """Return the name and the data of each event that this piece completes."""
        events = []
        data, name = self._data, self._name
        for line in self._whole_lines(piece):
            if line[:6] == b"data: ":
                data.append(line[6:])
            elif not line:
                if data:
                    events.append((name, b"\n".join(data)))
                    data = []
                name = b""
            elif line[:5] == b"data:":
                data.append(line[5:])
            elif line[:6] == b"event:":
                name = line[6:].strip()
        self._data, self._name = data, name
        return events

    def _whole_lines(self, piece: bytes) -> list[bytes]:
        # A line ends in CR, LF or both, and a read may end between the two.
        if self._is_after_return:
            piece = piece.removeprefix(b"\n")
        self._is_after_return = piece.endswith(b"\r")
        lines = piece.splitlines()
        rest = lines.pop() if lines and not piece.endswith((b"\n", b"\r")) else b""
        if lines and self._line:
            lines[0] = b"".join([*self._line, lines[0]])
            self._line = []
        if rest:
            self._line.append(rest)
        return lines
