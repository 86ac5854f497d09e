"""`lacewing serve` in a process of its own, and a user at a browser, for the app's tests."""

import contextlib
import http.client
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

_PATIENCE_SECONDS = 240


def eventually(condition):
    """The first true value. The page may be redrawn while the condition looks at it."""
    stale = pytest.importorskip("selenium.common").StaleElementReferenceException
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(stale):
            if value := condition():
                return value
        time.sleep(0.15)
    raise TimeoutError("It never happened.")


@dataclass
class Server:
    process: subprocess.Popen
    printed: str
    temporary: Path

    @property
    def port(self):
        return urlsplit(self.printed).port

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}"

    def ask(self, path, headers=(), body=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as link:
            with contextlib.suppress(ConnectionError):  # it may answer before it has heard all
                link.request("GET" if body is None else "POST", path, body, dict(headers))
            answer = link.getresponse()
            text = answer.read().decode()
        return SimpleNamespace(status=answer.status, headers=answer.headers, text=text)

    def upload_address(self, page):
        return re.search(r"/_nicegui/client/[\w-]+/upload/\d+", self.ask(page).text)[0]

    def workers(self):
        children = pytest.importorskip("psutil").Process(self.process.pid).children()
        return [each for each in children if is_running(each, "lacewing.app.worker")]

    def files(self):
        return [name for _, _, names in os.walk(self.temporary) for name in names]


def is_running(process, word=None):
    with contextlib.suppress(pytest.importorskip("psutil").NoSuchProcess):
        return process.status() != "zombie" and (word is None or word in process.cmdline())
    return False


@contextlib.contextmanager
def serving(folder, *options, environment=()):
    """The server's working folder is `folder`, and its temporary files are in one below."""
    pytest.importorskip("nicegui")
    (temporary := folder / "temporary").mkdir()
    inherited = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    with subprocess.Popen(
        [sys.executable, "-m", "lacewing", "serve", "--port", "0", "--no-browser", *options],
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        env=inherited | {"TMPDIR": str(temporary)} | dict(environment),
    ) as process:
        try:
            yield Server(process, re.search(r"http\S+", process.stdout.readline())[0], temporary)
        finally:
            process.terminate()


class User:
    """Finds things by the words on the page, and fields by their parameter."""

    def __init__(self, browser, server):
        self.browser, self.server = browser, server

    def open(self, path):
        self.browser.get(self.server.address + path)
        eventually(lambda: self.browser.execute_script("return window.did_handshake"))

    def reload(self):
        self.browser.refresh()
        eventually(lambda: self.browser.execute_script("return window.did_handshake"))

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def shown(self, selector):
        return eventually(lambda: [each for each in self.all(selector) if each.is_displayed()])

    def text(self, selector):
        return "\n".join(each.text for each in self.all(selector)).strip()

    def reads(self, selector, words):
        """Waits for the words, and gives all the text that is there."""
        return eventually(lambda: words in (text := self.text(selector)) and text)

    def problem(self, field, words):
        return self.reads(f'[data-field="{field}"] > .problem', words)

    def boxes(self, field):
        return self.shown(f'[data-field="{field}"] :is(input, textarea)')

    def type(self, field, *texts):
        for box, text in zip(self.boxes(field), texts, strict=True):
            self.browser.execute_script("arguments[0].focus(); arguments[0].select()", box)
            box.send_keys(text or "\b")

    def paste(self, field, text):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.browser.execute_script(script, self.boxes(field)[0], text)

    def press(self, words):
        path = f"//*[contains(@class, 'q-btn') or contains(@class, 'q-item')][.//*[.='{words}']]"
        find = self.browser.find_elements
        found = eventually(lambda: [each for each in find("xpath", path) if each.is_displayed()])
        self.browser.execute_script("arguments[0].click()", found[-1])

    def upload(self, field, *paths):
        chooser = f'[data-field="{field}"] input[type=file]'
        eventually(lambda: self.all(chooser))[0].send_keys("\n".join(map(str, paths)))

    def pick(self, field, *choices):
        self.shown(f'[data-field="{field}"] .q-field__control')[0].click()
        for choice in choices:
            self.press(choice)
        self.all(".title")[0].click()
        eventually(lambda: not self.all(".q-menu"))

    def run(self):
        self.press("Run")
        self.reads(".status", "Finished")

    def report(self):
        self.browser.switch_to.frame(self.shown("iframe")[0])
        try:
            return self.reads("body", "Made by Lacewing")
        finally:
            self.browser.switch_to.default_content()
