"""Whom the server answers. Every request goes to a server that the test started."""

import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from served import serving

guard = pytest.importorskip("lacewing.app.guard")

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def test_listens_on_loopback_only(server):
    sockets = pytest.importorskip("psutil").Process(server.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_answers_its_own_pages_and_forbids_framing(server, name):
    own = {"Host": f"{name}:{server.port}", "Origin": f"http://{name}:{server.port}"}
    page = server.ask("/", own)
    assert page.status == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert server.ask(SOCKET, own | UPGRADE).status == 101


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:{}"},
        {"Host": "rebound.example:{}", "Origin": "http://rebound.example:{}"},
        {"Host": "localhost.rebound.example:{}"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"X-Forwarded-Prefix": "//other.example"},
    ],
)
def test_refuses_other_hosts_and_origins(server, headers):
    headers = {name: value.format(server.port) for name, value in headers.items()}
    assert server.ask("/", headers).status == 403
    assert server.ask(SOCKET, headers | UPGRADE).status == 403
    assert server.ask(SOCKET.replace("websocket", "polling"), headers).status == 403


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="takes root, on Linux")
def test_refuses_another_user(server):
    script = (
        "import http.client, encodings.idna, os; os.setuid(65534);"
        f"link = http.client.HTTPConnection('127.0.0.1', {server.port});"
        "link.request('GET', '/'); print(link.getresponse().status)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "403\n"


def test_bounds_an_upload_whether_or_not_it_states_its_length(server):
    address = server.upload_address("/meta")
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    assert server.ask(address, form | {"Content-Length": str(10**9)}, b"").status == 413

    def endless():
        yield b'--b\r\nContent-Disposition: form-data; name="f"; filename="big.csv"\r\n\r\n'
        for _ in range(2 * guard.MOST_UPLOAD_BYTES // 10**6):
            yield b"0" * 10**6
        pytest.fail("The server took twice its limit.")

    assert server.ask(address, form, endless()).status == 413
    assert "big.csv" not in server.files()


def test_results_need_their_secret(server):
    assert server.ask("/results/guess/view").status == 404


def test_a_token_is_exchanged_for_a_cookie(tmp_path):
    with serving(tmp_path, "--token") as server:
        door = server.ask("/")
        assert (door.status, door.text[:9]) == (200, "To get in")
        assert server.ask("/model?token=wr%C3%B6ng").status == 403
        assert server.ask(SOCKET, UPGRADE).status == 403
        cookie = server.ask(f"/?{urlsplit(server.printed).query}").headers["Set-Cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie
        assert server.ask(SOCKET, UPGRADE | {"Cookie": cookie.split(";")[0]}).status == 101


def test_a_token_is_needed_where_accounts_cannot_be_told_apart(monkeypatch):
    monkeypatch.setattr(guard, "_socket_owner", lambda *_: None)
    assert guard.Guard(None, 8765, needs_token=False).tokens is not None


def test_a_port_in_use_is_explained(server):
    command = [sys.executable, "-m", "lacewing", "serve", "--port", str(server.port)]
    ended = subprocess.run([*command, "--no-browser"], capture_output=True, text=True)
    assert ended.returncode == 2
    assert ended.stderr.startswith(f"--port: {server.port} cannot be used")


def test_the_token_that_opens_the_browser_works_once():
    tokens = guard.Tokens()
    offered = [tokens.opening, tokens.opening, tokens.printed, tokens.printed, ""]
    assert list(map(tokens.redeem, offered)) == [True, False, True, True, False]
