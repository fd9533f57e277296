import os
from contextlib import closing

import pytest
import torch

import plylens
from plylens.cli import main
from plylens.gui import session as sessions
from plylens.gui.worker import Worker
from tests.windows import driving

torch.set_num_threads(1)  # the tests run one process a core
os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(scope="session")
def tictactoe():
    return plylens.load_game("tictactoe")


@pytest.fixture(scope="session")
def connect_four():
    return plylens.load_game("connect_four")


@pytest.fixture
def cli(capsys):
    """Run a command. Return its exit status, output and errors."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def worker():
    with closing(Worker()) as worker:
        yield worker


@pytest.fixture
def app(qtbot, worker, tmp_path, monkeypatch):
    monkeypatch.setattr(sessions, "PACE", {True: 0, False: 0})
    with driving(qtbot, worker, tmp_path) as driver:
        driver.coach.live = False
        yield driver
