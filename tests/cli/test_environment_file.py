import pytest

from wakeful.cli.environment_file import read_environment

TEXT = "# keys\r\nA=x$HOME${HOME}=\r\nexport B='two words'\r\n\r\nC=\"é\""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_people_save_it(tmp_path, encoding):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/environment").write_bytes(TEXT.encode(encoding))
    assert read_environment(tmp_path) == {"A": "x$HOME${HOME}=", "B": "two words", "C": "é"}


def test_serve_check_and_the_client_read_it(daemon):
    daemon.configure(ada={"hooks": {"ci": {"verify": "bearer", "secret_env": "HOOK_SECRET"}}})
    assert "HOOK_SECRET" in daemon.cli("check").stdout
    (daemon.home / "data").mkdir(exist_ok=True)
    token = daemon.env.pop("WAKEFUL_TOKEN")
    (daemon.home / "data/environment").write_text(f"WAKEFUL_TOKEN={token}\nHOOK_SECRET=abcdefgh\n")
    assert "HOOK_SECRET" not in daemon.cli("check").stdout
    assert daemon.start().get("/v1/status")["facts"]
    assert " free; the home " in daemon.cli("status").stdout
