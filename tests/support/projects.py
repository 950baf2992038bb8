"""A Python project with a real dependency, and the loopback index from which pip installs it.

with package_index() as index:
    add_project(repo)
    profile = {"sandbox": "bubblewrap", "tickets": tickets_for(index)}
"""

import io
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata

from support import system_programs
from support.repositories import commit

# The sandbox shows the system's programs, and not the interpreter that runs the tests.
PYTHON = "/usr/bin/python3"
# They are pure Python, and installed wherever the tests run.
PACKAGES = ("idna", "iniconfig")
CHECK = ".venv/bin/python check.py"
FILES = {
    "requirements.txt": "idna\n",
    "greet.sh": "echo hello\n",
    "check.py": (
        "import subprocess\n\nimport idna\n\n"
        'assert idna.encode("bücher.example") == b"xn--bcher-kva.example"\n'
        'assert subprocess.check_output(["sh", "greet.sh"]).startswith(b"hello")\n'
    ),
}


def add_project(repo):
    """Commits it to a repository. `coding` in the scenarios is a model that works on it."""
    if not _has_pip():
        system_programs.lacking(f"pip for {PYTHON}")
    return commit(repo, **FILES)


@cache
def _has_pip():
    probe = f"{PYTHON} -c 'import pip, venv'"
    return subprocess.run(probe, shell=True, capture_output=True).returncode == 0


def tickets_for(index):
    """The profile's `tickets`."""
    pip = f"{PYTHON} -m pip --isolated --python .venv/bin/python install -q --no-cache-dir"
    command = (
        f"{PYTHON} -m venv --without-pip .venv\n"
        f"{pip} --disable-pip-version-check --no-compile --retries 0"
        f" -i http://{index.host}/simple -r requirements.txt"
    )
    return {"setup": {"command": command, "hosts": [index.host]}, "check": CHECK}


def _wheel_name(package):
    return f"{package}-{metadata.version(package)}-py3-none-any.whl"


@cache
def _wheel(package):
    """The installed package, packed again."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for file in metadata.files(package):
            if file.suffix != ".pyc" and ".." not in file.parts and file.name != "INSTALLER":
                wheel.writestr(str(file), file.read_binary())
    return packed.getvalue()


class _Handler(BaseHTTPRequestHandler):
    """The simple repository API, as PEP 503 has it."""

    def do_GET(self):
        self.server.requests.append(self.path)
        for package in PACKAGES:
            name = _wheel_name(package)
            if self.path == f"/simple/{package}/":
                return self._send("text/html", f'<a href="/files/{name}">{name}</a>'.encode())
            if self.path == f"/files/{name}":
                self.server.downloads.append(package)
                return self._send("application/octet-stream", _wheel(package))
        return self.send_error(404)

    def _send(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def package_index():
    """Gives the server: its `host`, the paths of its `requests`, and its `downloads`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as index:
        index.host, index.requests, index.downloads = f"127.0.0.1:{index.server_port}", [], []
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield index
        finally:
            index.shutdown()
