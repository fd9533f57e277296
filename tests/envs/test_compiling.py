"""The disk cache, seen from fresh processes."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import plylens
from plylens.envs import kernels
from plylens.envs.compiler.cache import prune
from tests import toy_games

HELPERS = """
import enum
import numba
import numpy as np

TABLE = np.array([0, 1])

class Size(enum.IntEnum):
    BIG = 0

def plain(): return 0

@numba.njit
def jitted(): return 0

def boxed(): return 0
BOX = (boxed, "not a function")

def defaulted(x=0): return x
"""

GAME = """
import sys
import numpy as np
import helpers
import plylens
from helpers import BOX, Size, defaulted, jitted
from plylens.envs import kernels

def rules(bonus=0, padding=1):
    def step(s, move):
        s.total = 0 + bonus + helpers.TABLE[0] + helpers.plain() + jitted()
        s.total += BOX[0]() + defaulted() + Size.BIG.value

    def legal(s, mask):
        mask[0] = True

    state = {"padding": (np.int64, padding), "total": np.int64}
    blank = lambda s, player, out: None
    return plylens.Rules(state=state, moves=1, observation=(1,), legal=legal, step=step, observe=blank)

for options in sys.argv[1:]:
    game = plylens.load_game(rules, **eval(options))
    total = game.step(game.start(), [0])["total"][0]
    print(total, "compiled" if game.kernel(kernels.step).args[0].stats.cache_misses else "cached")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    (tmp_path / "game.py").write_text(GAME)

    def run(*variants):
        environment = os.environ | {"PLYLENS_CACHE": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, tmp_path / "game.py", *(variants or ["{}"])]
        return subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout.splitlines()

    return run


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_every_edit_that_the_rules_can_reach_recompiles_and_no_other(run, tmp_path):
    assert run() == ["0 compiled"]
    edit(tmp_path / "game.py", "def rules", "# A comment moves every line.\ndef rules")
    assert run() == ["0 cached"]
    edits = [
        ("game.py", "total = 0", "total = 1"),
        ("helpers.py", "[0, 1]", "[1, 1]"),
        ("helpers.py", "plain(): return 0", "plain(): return 1"),
        ("helpers.py", "jitted(): return 0", "jitted(): return 1"),
        ("helpers.py", "boxed(): return 0", "boxed(): return 1"),
        ("helpers.py", "x=0", "x=1"),
        ("helpers.py", "BIG = 0", "BIG = 1"),
    ]
    for total, (name, old, new) in enumerate(edits, start=1):
        edit(tmp_path / name, old, new)
        assert run() == [f"{total} compiled"]


def test_variants_compiled_in_separate_processes_coexist_in_one(run):
    variants = "{}", "{'bonus': 5}", "{'padding': 3}"
    assert [run(variant) for variant in variants] == [["0 compiled"], ["5 compiled"], ["0 compiled"]]
    assert run(*variants) == ["0 cached", "5 cached", "0 cached"]


def test_processes_may_race_to_fill_the_cache(run):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(run, ["{'bonus': 1}", "{'bonus': 1}", "{'bonus': 2}"]))
    assert [lines[0].split()[0] for lines in results] == ["1", "1", "2"]
    assert run("{'bonus': 1}", "{'bonus': 2}") == ["1 cached", "2 cached"]


def test_a_damaged_cache_is_rebuilt(run, tmp_path):
    run()
    for path in tmp_path.glob("cache/*/*.kernel"):
        path.write_bytes(path.read_bytes()[:-100])
    assert run() + run() == ["0 compiled", "0 cached"]


def test_games_run_without_a_writable_cache(run, tmp_path):
    (tmp_path / "cache").write_text("a file stands where the folder would")
    assert run() == ["0 compiled"]


RECURSIVE = """
from typing import NamedTuple
import numpy as np
import plylens
from helpers import plain

class Pair(NamedTuple):
    low: int
    high: int

def even(n): return 1 if n == 0 else odd(n - 1)
def odd(n): return 0 if n == 0 else even(n - 1)

def step(s, move):
    s.total = plain() + Pair(0, 10).high + PARITY
    plylens.next_player(s)

def rules():
    def legal(s, mask): mask[0] = True
    def observe(s, player, out): pass
    state = {"total": np.int64}
    return plylens.Rules(state=state, moves=1, observation=(1,), legal=legal, step=step, observe=observe)
"""


@pytest.mark.parametrize(("parity", "second_time"), [("1", "cached"), ("even(s.ply + 4)", "compiled")])
def test_a_game_file_is_cached_unless_its_recursion_forbids_it(run, tmp_path, parity, second_time):
    (tmp_path / "other.py").write_text(RECURSIVE.replace("PARITY", parity))
    edit(tmp_path / "game.py", "load_game(rules,", f"load_game({str(tmp_path / 'other.py')!r},")
    assert run() + run() == ["11 compiled", f"11 {second_time}"]


def test_each_load_of_a_game_file_reads_its_own_helpers_as_they_are(tmp_path):
    for folder, value in (("a", 1), ("b", 2), ("a", 3)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "helpers.py").write_text(f"def plain(): return {value}")
        (tmp_path / folder / "game.py").write_text(RECURSIVE.replace("PARITY", "0"))
        game = plylens.load_game(tmp_path / folder / "game.py")
        assert game.step(game.start(), [0])["total"] == 10 + value


def test_a_global_that_changes_after_loading_neither_reaches_the_game_nor_spoils_the_cache(tmp_path):
    scope = {"__name__": "notebook", "PARITY": 1, "plain": lambda: 0}
    exec(RECURSIVE.replace("from helpers import plain", ""), scope)
    first = plylens.load_game(lambda: scope["rules"]())
    scope["PARITY"] = 2
    second = plylens.load_game(lambda: scope["rules"]())
    assert [game.step(game.start(), [0])["total"][0] for game in (first, second)] == [11, 12]


def test_pruning_keeps_the_kernels_used_last(tmp_path):
    for age in range(4):
        (tmp_path / f"{age}.kernel").write_bytes(bytes(100))
        os.utime(tmp_path / f"{age}.kernel", (1000 - age, 1000 - age))
    prune(tmp_path, 250)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["0", "1"]


def test_compiled_rules_can_print(capsys):
    def step(s, move):
        print("played", move, s.ply / 2)

    game = plylens.load_game(lambda: toy_games.toy(step))
    game.step(game.start(), [1])
    assert capsys.readouterr().out == "played 1 0.0\n"


@pytest.mark.parametrize("parity", ["1", "even(s.ply + 4)"])
def test_loading_a_game_again_adds_no_machine_code(tmp_path, parity):
    (tmp_path / "helpers.py").write_text("def plain(): return 0")
    (tmp_path / "game.py").write_text(RECURSIVE.replace("PARITY", parity))
    addresses = []
    for _ in range(3):
        game = plylens.load_game(tmp_path / "game.py")
        assert game.step(game.start(), [0])["total"] == 11
        (result,) = game._compiler.specialise(kernels.step).overloads.values()
        addresses.append(result.library.get_pointer_to_function(result.fndesc.llvm_cpython_wrapper_name))
        del game, result
        gc.collect()
    assert addresses[0] and len(set(addresses)) == 1
