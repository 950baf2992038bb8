"""A TCP link on loopback, between a Host and its database, that a test can break."""

import socket
import threading
from contextlib import suppress


class Link:
    def __init__(self, to_port):
        self._to = "127.0.0.1", to_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._is_cut, self._doomed = set(), False, None
        self.answers_lost = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Ends its connections, and refuses new ones until it is mended."""
        self._is_cut = True
        self._end(*self._sockets.copy())

    def mend(self):
        self._is_cut = False

    def lose_answer_to(self, words):
        """The next request that has these bytes arrives, and the connection ends at its answer."""
        self._doomed = words

    def close(self):
        self.cut()
        self._end(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                try:
                    if self._is_cut:
                        raise ConnectionError
                    far = socket.create_connection(self._to)
                except OSError:
                    near.close()
                    continue
                self._sockets |= {near, far}
                doomed = threading.Event()
                for ends in (near, far, doomed, True), (far, near, doomed, False):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, doomed, is_request):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and not self._is_cut:
                if is_request and (words := self._doomed) and words in data:
                    self._doomed = None
                    doomed.set()
                elif not is_request and doomed.is_set():
                    self.answers_lost += 1
                    break
                sink.sendall(data)
        self._end(source, sink)

    def _end(self, *sockets):
        for it in sockets:
            self._sockets.discard(it)
            with suppress(OSError):
                it.shutdown(socket.SHUT_RDWR)
            it.close()
