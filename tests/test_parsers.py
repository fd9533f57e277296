"""What is written reads back, and any other text gives a result or a `PlylensError`."""

import base64
import csv
import json
import shutil
from contextlib import suppress
from dataclasses import fields, replace

import numpy as np
import pytest
import safetensors.torch
import torch
from hearthstone.deckstrings import write_deckstring
from hearthstone.enums import FormatType
from hypothesis import example, given, settings
from hypothesis import strategies as st

import plylens
from plylens import PlylensError, TrainSettings
from plylens.envs.games.hearthstone.cards.catalog import ALL, POOLS
from plylens.envs.games.hearthstone.cards.dsl import Hero
from plylens.envs.games.hearthstone.importers import decks
from plylens.envs.games.hearthstone.importers.decks import read_deck
from plylens.envs.notation import Notation
from plylens.gui.records import Setup
from plylens.gui.saved_games import SavedGame, read_game, write_game
from plylens.sheets import Sheet
from plylens.specs import format_spec, parse_spec
from tests.test_formats import KEPT

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
words = st.text("abcxyzé_", min_size=1, max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=4,
)
savings = st.tuples(st.sampled_from(["utf-8", "utf-8-sig"]), st.sampled_from(["\n", "\r\n", "\r"]))
sheet_names = st.text("a é,;\t\"'=+-@\r\n\u2028", max_size=4) | st.sampled_from(["Total", "mean", "Max"])
MAGE = [ALL[number] for number in POOLS[Hero.MAGE][:15]]
PLAN = [Hero.MAGE, *sorted(POOLS[Hero.MAGE][:15].repeat(2))]
CODE = write_deckstring([(card.numbers[0], 2) for card in MAGE], [637], FormatType.FT_WILD)


def jumbles(*tokens):
    """Text that is near enough to a format to get past its first check."""
    marks = st.sampled_from([*tokens, *' \t\n,;:=#"-~/\\\0'])
    return st.lists(marks | st.text(max_size=2), max_size=14).map("".join)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("mes données") / "à lire, vite.txt"


def saved(path, text, saving=("utf-8", "\n")):
    path.write_text(text, saving[0], newline=saving[1])
    return path


@seeded
@given(
    st.sampled_from(["othello", "openspiel:go", r"C:\mes jeux\hex.py", "runs/é 1"]),
    st.dictionaries(words, st.booleans() | st.integers() | st.floats(allow_nan=False) | words),
)
def test_a_spec_reads_back(name, options):
    assert repr(parse_spec(format_spec(name, options))) == repr((name, options))


@seeded
@given(jumbles("uct", ":size=", "1e9", "nan", "true"))
def test_any_text_is_a_spec_or_refused(text):
    with suppress(PlylensError):
        name, options = parse_spec(text)
        assert name in text and all(key and key in text for key in options)


@seeded
@given(st.lists(words, min_size=1, unique=True), st.data())
def test_moves_of_any_names_read_back(names, data):
    moves = data.draw(st.lists(st.integers(0, len(names) - 1)))
    assert Notation(names).parse(" ".join(names[move].upper() for move in moves)) == moves


@seeded
@given(jumbles("a1", "B2", "pass", "a"))
def test_a_move_list_is_refused_or_nothing_of_it_is_lost(text):
    notation = Notation(["a1", "b2", "pass"])
    with suppress(PlylensError):
        read = "".join(notation.names[move] for move in notation.parse(text))
        assert "".join(text.casefold().replace(",", " ").split()) in (read, read or "-", read or "'-")


DIGITS, CELLS = Notation(list("1234567")), Notation(["c3", "c4", "d3", "d6", "f5", "pass"])


@pytest.mark.parametrize(
    ("notation", "text"),
    [
        *((DIGITS, text) for text in ("4453\t2", "1,4453", "52425664 5", "4453 12", "17, 4453")),
        *(
            (DIGITS, text)
            for text in ("4 4 5 3\t2", "1,4 4 5 3", "4,4,5,3 2", "4 4 5 3, 2", "4 4,2", "4, 4, 5, 3\t2")
        ),
        *((CELLS, text) for text in ("f5d6 c3", "f5 d6\tc3", "f5 pass d6c3 d3")),
    ],
)
def test_a_move_list_that_may_hold_another_column_is_refused(notation, text):
    with pytest.raises(PlylensError, match=r"is ambiguous: .* Give the moves alone"):
        notation.parse(text)


@pytest.mark.parametrize(
    ("notation", "text", "names"),
    [
        *((DIGITS, text, "4 4 5 3") for text in ("4453", "\t4453,,", "4,4,5,3", "4\t4\n5\t3", "4 4, 5 3")),
        (CELLS, "f5d6 pass c3", "f5 d6 pass c3"),
        (CELLS, "F5 PASS d6c3", "f5 pass d6 c3"),
        (CELLS, "f5d6c3 d3c4", "f5 d6 c3 d3 c4"),
        (CELLS, "f5 d6,c3", "f5 d6 c3"),
        (CELLS, "'-", ""),
        (Notation(["-1", "+1"]), "'+1 -1", "+1 -1"),
        (Notation(["'-", "+1"]), "'- +1", "'- +1"),
    ],
)
def test_a_move_list_with_one_meaning_is_read(notation, text, names):
    assert [notation.names[move] for move in notation.parse(text)] == names.split()


def test_a_score_in_a_positions_file_is_refused_by_line(connect_four, path):
    with pytest.raises(PlylensError, match=r"line 2: '4453\\t2' is ambiguous"):
        plylens.read_positions(connect_four, saved(path, "44\n4453\t2"))


def test_no_move_may_be_named_like_the_starting_position(tictactoe):
    with pytest.raises(PlylensError, match="No move may be named -"):
        plylens.load_game(lambda: replace(tictactoe.rules, moves=list("+-abcdefg")))


@seeded
@given(
    st.lists(st.lists(st.integers(0, 8), unique=True, max_size=4), min_size=1, max_size=4),
    st.sampled_from(["{}", "  {}\t", "\n{}\n", "{} # née", "{},,\n,,"]),
    savings,
)
def test_a_positions_file_reads_back_however_it_was_saved(tictactoe, path, lines, form, saving):
    typed = [" ".join(f"{'ABC'[cell % 3]}{cell // 3 + 1}" for cell in line) or "-" for line in lines]
    _, positions = plylens.read_positions(tictactoe, saved(path, "\n".join(map(form.format, typed)), saving))
    assert [np.flatnonzero(~legal).tolist() for legal in tictactoe.legal(positions)] == [*map(sorted, lines)]


@seeded
@given(jumbles("a1", "B2", "c3\n"))
def test_any_text_is_positions_or_refused_by_line(tictactoe, path, text):
    try:
        lists, positions = plylens.read_positions(tictactoe, saved(path, text))
    except PlylensError as error:
        assert ", line " in str(error) or "no positions" in str(error)
    else:
        assert len(lists) == len(positions) > 0


@seeded
@given(st.sampled_from(sorted(decks.PORTRAITS.items())), st.randoms(use_true_random=True), st.integers(0, 15))
def test_a_deck_code_reads_back(portrait, random, pairs):
    number, hero = portrait
    chosen = random.sample(POOLS[hero].tolist(), 30 - pairs)
    cards = [(ALL[card].numbers[0], 1 + (place < pairs)) for place, card in enumerate(chosen)]
    code = write_deckstring(cards, [number], FormatType.FT_WILD)
    assert read_deck(code).tolist() == [hero, *sorted(chosen + chosen[:pairs])]


@seeded
@given(
    jumbles("2x ", "Fireball", "Class: Mage", " x2", "(4)", "random", CODE)
    | st.binary(max_size=12).map(lambda tail: base64.b64encode(b"\0\1\1\1" + tail).decode())
    | st.integers(0, len(CODE)).map(lambda end: CODE[:end])
)
@example("~no such user/deck.txt")
@example("~\0")
def test_any_text_is_a_deck_or_refused(text):
    with pytest.MonkeyPatch.context() as patch, suppress(PlylensError):
        patch.setattr(decks, "_names", lambda numbers: [])  # the list of all cards takes seconds to read
        assert read_deck(text).shape == (31,)


@pytest.mark.parametrize("form", ['"{}","2"', "{},2,", "{};;2;;", '"2","{}"', "2x {} x2"])
def test_a_deck_is_read_as_a_spreadsheet_saves_it_under_a_name_with_a_comma(path, form):
    assert read_deck(str(saved(path, "\n".join(form.format(card.name) for card in MAGE)))).tolist() == PLAN


@pytest.mark.parametrize(
    ("text", "cause"),
    [("\n1,Fireball,2", "Line 2: '1 Fireball 2' has two counts"), (f"{CODE}\n2 Sap", "differ in Sap")],
)
def test_a_deck_that_contradicts_itself_is_refused(text, cause):
    with pytest.raises(PlylensError, match=cause):
        read_deck(text)


@seeded
@given(
    st.builds(
        SavedGame,
        st.builds(Setup, words, st.lists(words, min_size=1).map(tuple), st.integers(0, 2**63 - 1)),
        st.integers(1, 9),
        st.lists(st.text(), min_size=1).map(tuple),
        st.integers(0, 99),
    ),
    savings,
)
def test_a_saved_game_reads_back(path, game, saving):
    path.unlink(missing_ok=True)
    write_game(path, game)
    assert read_game(saved(path, path.read_text(), saving)) == game


def test_a_saved_games_seats_may_be_retyped(path):
    path.unlink(missing_ok=True)
    write_game(path, SavedGame(Setup(" pig", ("Person ", " Runs/A"), 0), 1))
    assert read_game(path).setup == Setup("pig", ("person", "Runs/A"), 0)


@seeded
@given(st.sampled_from(["format", "game", "seats", "seed", "version", "lines", "shown"]), values)
def test_a_saved_game_with_any_value_opens_or_is_refused(path, key, value):
    record = json.loads((KEPT / "game_1.plylens").read_text()) | {key: value}
    with suppress(PlylensError):
        game = read_game(saved(path, json.dumps(record)))
        assert (game.setup.game in game.code) == (key == "game") and game.lines and game.setup.seed >= 0


@pytest.mark.parametrize("text", ["[" * 100_000, "1" * 5000], ids=["deep", "long"])
def test_text_that_is_too_much_for_json_or_toml_is_refused(tictactoe, tmp_path, text):
    for read in (
        lambda: read_game(saved(tmp_path / "game", text)),
        lambda: TrainSettings.from_toml(saved(tmp_path / "settings", f"seed = {text}")),
        lambda: plylens.load_agent(tictactoe, saved(tmp_path / "agent.json", text).parent),
        lambda: plylens.train(tictactoe, saved(tmp_path / "run.json", text).parent),
    ):
        with pytest.raises(PlylensError):
            read()


@seeded
@given(
    st.lists(sheet_names, min_size=1, max_size=3, unique=True),
    st.lists(sheet_names, min_size=1, max_size=3),
    st.data(),
)
def test_a_sheet_reads_back_exactly(path, columns, index, data):
    path.unlink(missing_ok=True)
    numbers = st.floats(allow_nan=False, allow_infinity=False, width=32)
    table = [[data.draw(numbers) for _ in columns] for _ in index]
    Sheet(index, columns, np.array(table, np.float32)).save(path)
    sheet = plylens.read_sheet(path)
    assert (sheet.index, sheet.columns, sheet.values.tolist()) == (index, columns, table)


@pytest.mark.parametrize("name", ["=1+1", "+a", "-", "@SUM(A1)", "\t=a", "\r=a", " =a"])
def test_no_name_in_a_sheet_is_a_formula_and_numbers_stay_numbers(path, name):
    path.unlink(missing_ok=True)
    Sheet([name, "b"], [name], np.array([[-1.5], [2]])).save(path)
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    assert (header[1], rows) == (f"'{name}", [[f"'{name}", "-1.5"], ["b", "2"]])


def test_a_table_that_was_saved_without_escapes_keeps_its_names(path):
    path.write_bytes(b"name (format 1),'=a\r\n'-x,1\r\n=y,2\r\nTotal,7\r\n")
    sheet = plylens.read_sheet(path)
    assert (sheet.index, sheet.columns) == (["'-x", "=y", "Total"], ["'=a"])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("first", ["name", "name (format 1)", "name (format 1 escaped)"])
@pytest.mark.parametrize(
    "summary",
    [
        "Total,7,60",
        "TOTAL:,,60",
        "Grand total,7,60\nMean,2.33,20",
        "Average,2.3,20.0",
        "Sum of all rows,7,60",
        "All,7,60",
        ",7,60",
        "Max,4,30",
    ],
)
def test_a_summary_row_is_not_data(path, first, summary, ending):
    text = f"{first},a,b\nx,1,10\ny,2,20\nz,4,30\n{summary}\n"
    assert plylens.read_sheet(saved(path, text, ("utf-8", ending))).index == ["x", "y", "z"]


def test_a_subtotal_is_left_out_but_a_person_called_max_is_not(path):
    text = "name,a\nAda,1\nSubtotal,1\nMax,3\nMin Li,9\nBo,5\nTotal recall,2\n"
    assert plylens.read_sheet(saved(path, text)).index == ["Ada", "Max", "Min Li", "Bo", "Total recall"]


@seeded
@given(st.sampled_from(["", "name,a\n", "name;a\nx;"]), jumbles("x,1\n", "1.5", "nan", "1e99"))
def test_any_text_is_a_sheet_of_finite_numbers_or_refused(path, start, rest):
    with suppress(PlylensError):
        sheet = plylens.read_sheet(saved(path, start + rest))
        assert sheet.values.shape == (len(sheet.index), len(sheet.columns))
        assert np.isfinite(sheet.values).all()


@pytest.mark.parametrize("cell", ["nan", "-inf", "1e99"])
def test_a_sheets_fault_is_placed_by_counting_blank_lines_too(path, cell):
    with pytest.raises(PlylensError, match=f"line 4: {cell} is not a finite number"):
        plylens.read_sheet(saved(path, f"\n \nname;a;b\nx;1;{cell}"))


@seeded
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "algo": st.sampled_from(["ppo", "a2c"]),
            "batch_size": st.integers(2, 10**6),
            "learning_rate": st.floats(1e-8, 1),
            "opponents": st.lists(words, min_size=1).map(tuple),
            "tensorboard": st.booleans(),
        },
    ),
    st.sampled_from([str, str.upper, lambda key: key.replace("_", "-")]),
    savings,
)
def test_settings_read_back(path, chosen, spell, saving):
    text = "\n\n".join(f" {spell(key)} = {json.dumps(value)} " for key, value in chosen.items())
    assert TrainSettings.from_toml(saved(path, text, saving)).given() == chosen


@seeded
@given(
    st.sampled_from([field.name for field in fields(TrainSettings)]),
    values.map(json.dumps) | jumbles("nan", "[", "]", "1979-05-27", "1"),
)
@example("seconds", "1" + "0" * 400)
def test_a_setting_with_any_value_is_taken_or_refused(path, name, value):
    with suppress(PlylensError):
        assert name in TrainSettings.from_toml(saved(path, f"{name} = {value}")).given()


def test_names_in_settings_may_have_stray_spaces_and_capitals(path):
    read = TrainSettings.from_toml(saved(path, "opponents = ['Self', ' PAST ', 'Runs/É 1']\ninit = ' Past'"))
    assert (read.opponents, read.init) == (("self", "past", "Runs/É 1"), "Past")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# games = 8\n\n Games = 0", "line 3: games must be"),
        ("batch_size = 8\n'Batch-Size' = 9", "line 2: batch_size is given twice"),
        ("seconds = 1\niterations = 1", "line 2: Give seconds or iterations"),
        ("seed = 1\n[train]\ngames = 1", "line 2: Unknown setting 'train'"),
        (r'init = "C:\runs\best"', "line 1: .* single quotes"),
        (r'init = "C:\Users\me"', "line 1, .* single quotes"),
        ('init = ""', "line 1: init has an empty name"),
    ],
)
def test_a_mistake_in_settings_gets_its_line(path, text, cause):
    with pytest.raises(PlylensError, match=cause):
        TrainSettings.from_toml(saved(path, text))


@seeded
@given(st.sampled_from(["agent.json", "agent.safetensors"]), st.integers(0, 999))
def test_an_agent_that_is_cut_off_anywhere_is_refused(tictactoe, path, name, thousandths):
    file = shutil.copytree(KEPT / "agent_1", path.with_name("agent"), dirs_exist_ok=True) / name
    whole = file.read_bytes().rstrip(b"\n")
    file.write_bytes(whole[: len(whole) * thousandths // 1000])
    with pytest.raises(PlylensError, match=f"{name} is damaged"):
        plylens.load_agent(tictactoe, file.parent)


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return open, (str(self.mark), "w")


def test_foreign_weights_are_refused_and_a_pickle_is_not_run(tictactoe, tmp_path):
    weights = shutil.copytree(KEPT / "agent_1", tmp_path / "agent") / "agent.safetensors"
    torch.save(Trap(tmp_path / "ran"), weights)
    with pytest.raises(PlylensError, match="damaged"):
        plylens.load_agent(tictactoe, weights.parent)
    assert not (tmp_path / "ran").exists()
    safetensors.torch.save_file({"weight": torch.zeros(3)}, weights)
    with pytest.raises(PlylensError, match="not saved by plylens"):
        plylens.load_agent(tictactoe, weights.parent)


def test_code_that_a_saved_agent_names_is_not_run(tictactoe, tmp_path, monkeypatch):
    code = saved(tmp_path / "trap.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    file = shutil.copytree(KEPT / "agent_1", tmp_path / "agent") / "agent.json"
    record = json.loads(file.read_text())
    for change, cause in (
        ({"game": record["game"] | {"name": str(code)}}, "was trained for"),
        ({"network": {"kind": "custom", "class": "trap.Network"}}, "your own module"),
    ):
        with pytest.raises(PlylensError, match=cause):
            plylens.load_agent(tictactoe, saved(file, json.dumps(record | change)).parent)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("game", "asks"),
    [("Othello:size=6", False), ("othello.py", True), ("gymnasium:trap:Env-v0", True), ("pig:a/b.py", True)],
)
def test_only_a_built_in_game_opens_without_asking(game, asks):
    assert SavedGame(Setup(game, ("person",))).code == [game] * asks


def test_a_seat_that_names_a_file_opens_only_with_consent():
    seats = "person", "runs/a:level=2", "mine.PY:depth=2", "runs/a:network=nets/n.py"
    assert SavedGame(Setup("pig", seats)).code == list(seats[2:])
