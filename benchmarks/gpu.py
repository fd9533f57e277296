"""Every GPU figure in one command: the tests, search beside mctx + Pgx, and Connect Four's error rates.

    python benchmarks/gpu.py FOLDER

FOLDER is as for connect_four.py. It needs the extras bench, cuda and dev, and JAX with CUDA.
"""

import subprocess
import sys
from itertools import product
from pathlib import Path

import cyclopts
import torch

HERE = Path(__file__).parent


def run(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True)


def main(folder: Path):
    if not torch.cuda.is_available():
        raise SystemExit("torch finds no NVIDIA GPU.")
    print(torch.cuda.get_device_name(), flush=True)
    run("-m", "pytest", "--quiet", "--gpu", HERE.parent / "tests" / "agents" / "test_gpu.py")
    for game, trees in product(("connect_four", "othello"), (1024, 8192)):
        run(HERE / "search.py", "--gpu", "--game", game, "--trees", trees, "--turns", 3)
    for seconds in (60, 480):
        run(HERE / "connect_four.py", folder, "--seconds", seconds)


if __name__ == "__main__":
    cyclopts.run(main)
