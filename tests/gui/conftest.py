import os
from contextlib import closing

import pytest

from plylens.gui.session import game as sessions
from plylens.gui.worker.client import Worker
from tests.gui.driver import driving

os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(scope="session")
def worker():
    with closing(Worker()) as worker:
        yield worker


@pytest.fixture
def app(qtbot, worker, tmp_path, monkeypatch):
    monkeypatch.setattr(sessions, "PACE", 0)
    with driving(qtbot, worker, tmp_path) as driver:
        driver.controller.live = False
        yield driver
