"""The shell, in and out of the sandbox, and the file tools."""

import sys
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

from support.workplaces import call, workplace

from wakeful.tools.builtin import shell
from wakeful.tools.files import tools as files
from wakeful.tools.sandbox import runner as sandbox

from ..measure import MeasureError, disk_folder, typical_ms

SIZE = "200 files, one of 2,000 lines; 400 kB of output; 10 repositories"
LINE = "    total = sum(item.price * item.count for item in order)\n"


def _shell_ms(folder: Path, line: str, **profile: object) -> float:
    place = workplace(folder, **profile)

    def act() -> None:
        if (ran := call(shell, place, "shell", command=line)).exit_code:
            raise MeasureError(f"{line} failed: {ran.output}")

    return typical_ms(act)


def _download_ms(folder: Path, scale: int) -> float:
    body = bytes(400_000 * scale)

    class Download(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)

    with HTTPServer(("127.0.0.1", 0), Download) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        try:
            return _shell_ms(folder, f"curl -sf {host} >/dev/null", sandbox={"hosts": [host]})
        finally:
            server.shutdown()


def _shells(folder: Path, scale: int) -> dict[str, float]:
    line = f"yes | head -c {400_000 * scale}"
    times = {"shell (no sandbox), tool": _shell_ms(folder, line, sandbox="none")}
    if trouble := sandbox.trouble():
        print(trouble, file=sys.stderr)
        return times
    times["shell (sandbox), tool"] = _shell_ms(folder, line)
    times["shell (sandbox, download from a listed host), tool"] = _download_ms(folder, scale)
    for number in range(10 * scale):
        (folder / "projects" / str(number) / ".git").mkdir(parents=True)
    crowded_ms = _shell_ms(folder, "true", workspace="projects")
    return times | {"shell (sandbox, among repositories), tool": crowded_ms}


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder:
        place = workplace(folder, role="coder")
        for number in range(200 * scale):
            path = place.workspace / f"part{number // 20}" / f"{number}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(LINE * 100)
        tool_ms, long = partial(typical_ms, call, files, place), LINE * 2000 * scale + "the end\n"
        return _shells(folder, scale) | {
            "write_file, tool": tool_ms("write_file", path="long.py", content=long),
            "read_file (last page), tool": tool_ms("read_file", path="long.py", line=2000 * scale),
            "edit_file, tool": tool_ms(
                "edit_file", path="long.py", old_text="end\n", new_text="d end\n"
            ),
            "search_files, tool": tool_ms("search_files", pattern="the .*end"),
        }
