"""Each game file gets its own helpers, however and whenever it imports them."""

import importlib
import pickle
import sys
from types import ModuleType

import pytest

import plylens
from plylens import PlylensError
from plylens.training.cluster.serialization import deserialize, serialize

GAME = """
import importlib, pathlib, sys
import numpy as np
import plylens
{top}

def rules():
    {loading}

    def step(s, move):
        {playing}
        s.total = settings.VALUE

    def legal(s, mask): mask[0] = True
    def observe(s, player, out): pass
    state = dict(total=np.int64)
    return plylens.Rules(state=state, moves=1, observation=(1,), legal=legal, step=step, observe=observe)
"""
HELPERS = {
    "settings.py": "VALUE = {}",
    "package/__init__.py": "",
    "package/settings.py": "from .inner import VALUE",
    "package/inner.py": "VALUE = {}",
    "namespace/settings.py": "VALUE = {}",
    "lazy.py": "def get():\n    import settings\n    return settings",
    "../lib/extra.py": "VALUE = {}",
}
WAYS = [
    "import settings",
    "from package import settings",
    "import namespace.settings as settings",
    "import lazy; settings = lazy.get()",
    "settings = importlib.import_module('settings')",
    "sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / 'lib')); import extra as settings",
]
PLACES = ["top", "loading", "playing"]


def write(folder, value, way="import settings", place="top"):
    for name, text in HELPERS.items():
        (folder / "src" / name).resolve().parent.mkdir(parents=True, exist_ok=True)
        (folder / "src" / name).resolve().write_text(text.format(value))
    (folder / "src" / "game.py").write_text(GAME.format(**dict.fromkeys(PLACES, "") | {place: way}))
    return folder / "src" / "game.py"


def load(path):
    return plylens.load_game(path, compile=False)


def value_in(game):
    return game.step(game.start(), [0])["total"][0]


@pytest.fixture
def programs_own(tmp_path, monkeypatch):
    """The program has imported modules of the same names."""
    write(tmp_path / "program", 99)
    monkeypatch.syspath_prepend(tmp_path / "program" / "src")
    monkeypatch.syspath_prepend(tmp_path / "program" / "lib")
    before = set(sys.modules)
    for name in ("settings", "package.settings", "namespace.settings", "lazy", "extra"):
        importlib.import_module(name)
    modules = {name: sys.modules[name] for name in sys.modules.keys() - before}
    yield modules
    for name in modules:
        del sys.modules[name]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("way", WAYS[:5])
def test_games_keep_their_own_helpers_and_leave_none_behind(tmp_path, way, place):
    path = sys.path.copy()
    a, b = write(tmp_path / "a", 1, way, place), write(tmp_path / "b", 2, way, place)
    games = [load(each) for each in (a, b, a)]
    assert [value_in(game) for game in games + games] == [1, 2, 1] * 2
    assert value_in(load(write(tmp_path / "a", 3, way, place))) == 3
    assert sys.path == path and not {"settings", "package", "namespace", "lazy"} & sys.modules.keys()


@pytest.mark.parametrize(("way", "place"), [(way, place) for way in WAYS for place in PLACES[:2]])
def test_a_game_and_the_program_each_keep_their_module_of_one_name(tmp_path, programs_own, way, place):
    games = [load(write(tmp_path / str(value), value, way, place)) for value in (1, 2)]
    assert [value_in(game) for game in games] == [1, 2]
    assert [value_in(deserialize(serialize(game))) for game in games] == [1, 2]
    assert {name: sys.modules[name] for name in programs_own} == programs_own


def test_a_helper_that_the_program_has_imported_is_shared_with_it(tmp_path, programs_own):
    programs_own["settings"].VALUE = 5
    assert value_in(load(tmp_path / "program" / "src" / "game.py")) == 5


def test_a_module_that_the_program_made_in_memory_does_not_replace_a_helper(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "settings", ModuleType("settings"))
    assert value_in(load(write(tmp_path, 1))) == 1


def test_a_missing_helper_is_not_taken_from_another_game(tmp_path):
    load(write(tmp_path / "a", 1))
    (game := write(tmp_path / "b", 2)).with_name("settings.py").unlink()
    with pytest.raises(PlylensError, match="No module named 'settings'"):
        load(game)


def test_a_game_that_loads_another_keeps_its_own_helper(tmp_path):
    inner = write(tmp_path / "a", 1)
    way = f"import settings; other = plylens.load_game({str(inner)!r}).rules.step.__globals__['settings']"
    game = load(write(tmp_path / "b", 2, f"{way}; import lazy; assert lazy.get() is settings is not other"))
    assert value_in(game) == 2


def test_an_environment_imports_its_own_helper_each_time_that_it_is_made(tmp_path):
    games = []
    for value, name in enumerate(["tictactoe_v3", "connect_four_v3"]):
        (folder := tmp_path / str(value)).mkdir()
        (folder / "settings.py").write_text(f"from pettingzoo.classic.{name} import env")
        (folder / "game.py").write_text("def env():\n    import settings\n    return settings.env()")
        games.append(plylens.load_game(folder / "game.py"))
    starts = [pickle.loads(pickle.dumps(game.start(1, 0))) for game in games]
    assert [game.legal(start).sum() for game, start in zip(games, starts, strict=True)] == [9, 7]
