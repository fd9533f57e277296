"""Networks on a device other than the CPU."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from plylens import PlylensError, load_agent, train
from plylens.training.learner import Learner

SMALL = {"iterations": 3, "games": 8, "moves": 3, "save_seconds": 0}


@pytest.mark.slow
def test_explaining_concepts_and_training_follow_the_network_and_a_run_moves_with_it(tmp_path):
    script = Path(__file__).with_name("elsewhere.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "the trees on CPU threads" in done.stderr


@pytest.mark.parametrize(("device", "message"), [("gpu", "Choose from cpu, cuda, mps"), ("CUDA", "no cuda")])
def test_a_device_that_is_not_there_is_refused(tmp_path, monkeypatch, device, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(PlylensError, match=message):
        train("tictactoe", tmp_path, device=device)
    with pytest.raises(PlylensError, match=message):
        load_agent("tictactoe", f"pretrained:device={device}")
    assert not any(tmp_path.iterdir())


def test_running_out_of_memory_gives_advice_and_loses_nothing(tmp_path, monkeypatch):
    def run_out(*arguments):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    with pytest.raises(PlylensError, match="--device cpu"):
        train(
            "tictactoe",
            tmp_path / "a",
            on_iteration=lambda _: monkeypatch.setattr(Learner, "descend", run_out),
            **SMALL,
        )
    monkeypatch.undo()
    for name in "ab":
        train("tictactoe", tmp_path / name, **SMALL)
    assert len({(tmp_path / name / "agent.safetensors").read_bytes() for name in "ab"}) == 1
