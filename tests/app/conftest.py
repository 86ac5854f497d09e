import os
from pathlib import Path

import pytest
from browser import chromium
from served import User, serving


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    places = [str(Path(__file__).with_name("plugged")), os.environ.get("PYTHONPATH")]
    environment = {"PYTHONPATH": os.pathsep.join(filter(None, places))}
    with serving(tmp_path_factory.mktemp("server"), environment=environment) as server:
        yield server


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def user(server, downloads):
    with chromium(downloads=downloads) as browser:
        yield User(browser, server)
