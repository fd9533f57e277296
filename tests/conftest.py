import os

import pytest
import torch

import plylens
from plylens.cli import main

torch.set_num_threads(1)  # the tests run one process a core


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run only the tests marked gpu, on an NVIDIA GPU")


def pytest_configure(config):
    """Otherwise a test that names no device would take the GPU's defaults, as would its child processes."""
    if not config.getoption("gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # Windows drops an empty variable
    elif not torch.cuda.is_available():
        raise pytest.UsageError("torch finds no NVIDIA GPU.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("gpu"):
        items[:] = [item for item in items if item.get_closest_marker("gpu")]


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
