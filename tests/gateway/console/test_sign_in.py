from types import SimpleNamespace
from urllib.parse import urlsplit

from support.plain_browser import Visitor

from wakeful.gateway.sign_ins import BROWSER_SECONDS, LINK_SECONDS, SignIns

NO_TOKEN = {"Authorization": None}


def sign_ins(path, now, token="token"):
    home, actors = SimpleNamespace(data=path), SimpleNamespace(now=lambda: now)
    return SignIns(SimpleNamespace(token=token, home=home, actors=actors, disk=None))


def test_a_link_and_a_sign_in_expire(tmp_path):
    code = sign_ins(tmp_path, 0).new_link([0])
    assert not sign_ins(tmp_path, LINK_SECONDS).has_link(code)
    assert sign_ins(tmp_path, LINK_SECONDS - 1).has_link(code)
    secret = sign_ins(tmp_path, 0).spend_link(code)
    assert sign_ins(tmp_path, BROWSER_SECONDS - 1).holders_of(secret)
    assert not sign_ins(tmp_path, BROWSER_SECONDS).holders_of(secret)


def test_a_wrong_clock_neither_lengthens_a_sign_in_nor_ends_one_for_good(tmp_path):
    year = 365 * 86400
    before = sign_ins(tmp_path, 0).new_link([0])
    before = sign_ins(tmp_path, 0).spend_link(before)
    code, spent = (sign_ins(tmp_path, year).new_link([0]) for _ in range(2))
    during = sign_ins(tmp_path, year).spend_link(spent)
    put_right = sign_ins(tmp_path, 60)
    assert put_right.holders_of(before)
    assert not put_right.has_link(code) and not put_right.holders_of(during)


def test_the_file_holds_no_secret_and_a_new_token_signs_everyone_out(tmp_path):
    unspent, code = sign_ins(tmp_path, 0).new_link([0]), sign_ins(tmp_path, 0).new_link([0])
    secret = sign_ins(tmp_path, 0).spend_link(code)
    kept = (tmp_path / "console/sign-ins.json").read_text()
    assert unspent not in kept and secret not in kept
    assert not sign_ins(tmp_path, 0).holders_of(unspent)
    assert not sign_ins(tmp_path, 0, "another").holders_of(secret)


def test_two_homes_use_two_cookies(tmp_path):
    for name in "ab":
        sign_ins(tmp_path / name, 0).new_link([0])
    assert sign_ins(tmp_path / "a", 0).cookie_name != sign_ins(tmp_path / "b", 0).cookie_name


def test_a_link_signs_in_one_browser_which_stays_so_until_it_signs_out(daemon):
    daemon.start()
    url = daemon.cli("login").stdout.strip()
    link, unspent = urlsplit(url).path, daemon.post("/v1/login")["url"]
    facts = daemon.cli("journal", "log", "--json").stdout
    assert url.startswith(f"{daemon.url}/login/")
    status, body, _ = daemon.request("GET", "/bots/ada/inbox", None, NO_TOKEN)
    assert status == 401 and b"wakeful login" in body

    for method, headers in (
        ("GET", {"User-Agent": "Slackbot-LinkExpanding 1.0"}),
        ("GET", {"User-Agent": "TelegramBot (like TwitterBot)"}),
        ("GET", {"Sec-Purpose": "prefetch"}),
        ("GET", {"Sec-Fetch-Dest": "image"}),
        ("HEAD", {}),
    ):
        status, _, answered = daemon.request(method, link, None, NO_TOKEN | headers)
        assert (status, answered["Set-Cookie"]) == (200, None)

    visitor = Visitor(daemon, url)
    assert "HttpOnly" in visitor.set_cookie and "SameSite=Lax" in visitor.set_cookie
    assert visitor.request("/v1/bots")[0] == 401
    assert visitor.request("/v1/login", {})[0] == 401
    assert daemon.request("GET", "/events", None, NO_TOKEN)[0] == 401
    assert daemon.request("GET", "/bots/ada/inbox")[0] == 200
    assert "default-src 'none'" in visitor.request("/")[2]["Content-Security-Policy"]
    assert facts and daemon.cli("journal", "log", "--json").stdout == facts

    daemon.restart()
    assert visitor.read("/").h1.text == "Needs you"
    assert daemon.request("GET", link, None, NO_TOKEN)[0] == 401
    other = Visitor(daemon, unspent)

    form = visitor.form("/bots/ada", "send_message-ada") | {"text": "hello"}
    assert visitor.request("/bots/ada", form, Origin="http://127.0.0.1:1")[0] == 403
    assert visitor.request("/bots/ada", form | {"_proof": ""})[0] == 403
    assert other.request("/bots/ada", form)[0] == 403
    assert visitor.request("/bots/ada", form | {"_do": "login"})[0] == 400
    assert daemon.items("/v1/bots/ada/inbox") == []

    visitor.submit("/", "sign_out")
    assert (visitor.request("/")[0], other.request("/")[0]) == (401, 200)
