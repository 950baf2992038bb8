"""A command that runs beside the test, on pipes or on a terminal of its own."""

import os
import pty
import subprocess
import termios
import threading

from support.daemon import WAKEFUL, until


class Running:
    """`output` has standard output and standard error, in order."""

    def __init__(self, env, *words, on_terminal=False):
        if on_terminal:
            self._out, theirs = pty.openpty()
            termios.tcsetwinsize(theirs, (30, 200))
            env = env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        else:
            self._out, theirs = os.pipe()
        stdin = theirs if on_terminal else subprocess.PIPE
        self.process = subprocess.Popen(
            [WAKEFUL, *words], env=env, stdin=stdin, stdout=theirs, stderr=theirs
        )
        os.close(theirs)
        self._in = self._out if on_terminal else self.process.stdin.fileno()
        self._raw = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        try:
            while chunk := os.read(self._out, 65536):
                self._raw += chunk
        except OSError:
            return  # how a terminal says that its other end has closed

    @property
    def output(self):
        return self._raw.decode(errors="replace")

    def shows(self, text, times=1):
        until(lambda: self.output.count(text) >= times, f"{text!r} from {self.process.args}")

    def type(self, text):
        os.write(self._in, text.encode())

    def ends(self):
        status = self.process.wait(60)
        self._reader.join(60)
        assert "Traceback" not in self.output, self.output
        return status

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
        print(self.output)
        self._reader.join(60)
        os.close(self._out)
