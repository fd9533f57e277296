"""Real games as tables. The made-up log below has the form that the game writes."""

import io
import json
import os
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hsreplay.document import HSReplayDocument

import plylens
from plylens import PlylensError


def entity(number, card, **tags):
    return [
        f"FULL_ENTITY - Creating ID={number} CardID={card}",
        *(f"    tag={tag} value={value}" for tag, value in tags.items()),
    ]


def player(number, **tags):
    tags = {
        "CONTROLLER": number,
        "PLAYER_ID": number,
        "ENTITY_ID": number + 1,
        "HERO_ENTITY": number + 3,
    } | tags
    return [
        f"    Player EntityID={number + 1} PlayerID={number} GameAccountId=[hi=1 lo={number}]",
        *(f"        tag={tag} value={value}" for tag, value in tags.items()),
    ]


def change(who, **tags):
    return [f"TAG_CHANGE Entity={who} tag={tag} value={value}" for tag, value in tags.items()]


def block(kind, who, *lines):
    start = f"BLOCK_START BlockType={kind} Entity={who} EffectCardId= EffectIndex=0 Target=0 SubOption=-1"
    return [start, *(f"    {line}" for line in lines), "BLOCK_END"]


LINES = [
    *("CREATE_GAME", "    GameEntity EntityID=1", "        tag=TURN value=7"),
    *player(1, CURRENT_PLAYER=1, RESOURCES=4),
    *player(2, RESOURCES=3),
    *entity(4, "HERO_08", ZONE="PLAY", CONTROLLER=1, CARDTYPE="HERO", HEALTH=30, DAMAGE=5),
    *entity(5, "HERO_11", ZONE="PLAY", CONTROLLER=2, CARDTYPE="HERO", HEALTH=30, ARMOR=2, CLASS="WARRIOR"),
    *entity(
        6,
        "NEW_999",
        ZONE="PLAY",
        CONTROLLER=2,
        CARDTYPE="MINION",
        HEALTH=9,
        ATK=2,
        STEALTH=1,
        ZONE_POSITION=1,
    ),
    *entity(7, "", ZONE="DECK", CONTROLLER=1),
    *entity(8, "", ZONE="HAND", CONTROLLER=2),
    "SHOW_ENTITY - Updating Entity=7 CardID=CORE_CS2_029",
    *(
        "    tag=ZONE value=HAND",
        "    tag=CARDTYPE value=SPELL",
        "    tag=COST value=4",
        "    tag=ZONE_POSITION value=1",
    ),
    *change("GameEntity", STEP="MAIN_ACTION", NEXT_STEP="MAIN_END"),
    *block("PLAY", 7, *change(2, RESOURCES_USED=4), *change(7, ZONE="GRAVEYARD"), *change(6, DAMAGE=6)),
    *change("GameEntity", STEP="MAIN_END"),
    *change("GameEntity", STATE="COMPLETE"),
]
LOG = "".join(f"D 11:04:16.5288264 GameState.DebugPrintPower() - {line}\n" for line in LINES)
XML = HSReplayDocument.from_log_file(io.StringIO(LOG * 2), date=datetime(2020, 1, 1, tzinfo=UTC)).to_xml(
    pretty=True
)


@pytest.mark.parametrize(
    "text", [LOG * 2, "\ufeff" + (LOG + "\n").replace("\n", "\r\n") * 2, XML], ids=["log", "windows", "xml"]
)
def test_each_game_of_a_file_gives_its_decisions_with_unknown_cards_by_their_numbers(text, tmp_path):
    (path := tmp_path / "games").write_bytes(text.encode())
    found = plylens.encode_replays(path)
    assert (found.games, found.skipped) == (2, [])
    assert found.decisions.index[2:] == [
        f"{path}, game 2, turn 7, {move}" for move in ("play CORE_CS2_029", "end")
    ]
    columns = dict(zip(found.decisions.columns, found.decisions.values[:2].T.tolist(), strict=True))
    expected = {
        "own class is mage": [1, 1],
        "enemy class is warrior": [1, 1],
        "own hero: health": [25, 25],
        "enemy armor": [2, 2],
        "enemy hand size": [1, 1],
        "mana left": [4, 0],
        "hand 1: ready": [1, 0],
        "enemy minion 1: health": [9, 3],
        "enemy minion 1: stealth": [1, 1],
        "enemy minion 1: card": [1, 1],
    }
    assert {name: columns[name] for name in expected} == expected and columns["hand 1: card"][0] > 2


@pytest.mark.parametrize(
    ("text", "rows", "reason"),
    [
        (LOG + LOG[: LOG.index("BLOCK_END") + 30], 3, "game 2: all after its first 1 decisions"),
        (XML[: XML.rindex("</Block>") + 25], 3, "game 2: all after its first 1 decisions"),
        (
            LOG.replace("tag=DAMAGE value=6", "tag=DAMAGE") + LOG + "\0\0\n",
            3,
            "game 1: all after its first 1",
        ),
        (LOG[:300] + "\n" + LOG, 2, "game 1: neither player's hand"),
    ],
    ids=["log", "xml", "garbled", "hardly begun"],
)
def test_a_damaged_file_gives_its_whole_games_and_names_what_is_lost(cli, tmp_path, text, rows, reason):
    (tmp_path / "games.log").write_text(text)
    (tmp_path / "photo.xml").write_bytes(bytes(range(256)))
    status, output, _ = cli(
        "encode", tmp_path, "--out", tmp_path / "t.csv", "--encoding", "alphastone", "--json"
    )
    lost, stranger = json.loads(output)["skipped"]
    assert status == 0 and reason in lost and "photo.xml" in stranger
    assert plylens.read_sheet(tmp_path / "t.csv").values.shape == (rows, 263)


def test_a_table_is_read_as_a_spreadsheet_saves_it_or_refused_by_line(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(b'\xef\xbb\xbfname;"a, b"; c\r\nx;1; 2.5;\r\n;;\r\n')
    sheet = plylens.read_sheet(path)
    assert (sheet.index, sheet.columns, sheet.values.tolist()) == (["x"], ["a, b", "c"], [[1, 2.5]])
    for row, message in (("y;1;2,5", "line 3: could not convert"), ("y;1", "line 3: there are 2 fields")):
        path.write_text(f"name;a;b\nx;1;2\n{row}")
        with pytest.raises(PlylensError, match=message):
            plylens.read_sheet(path)


@pytest.mark.skipif("HEARTHSTONE_REPLAYS" not in os.environ, reason="$HEARTHSTONE_REPLAYS names no folder")
def test_every_game_in_a_folder_of_real_replays_reaches_the_concept_finder(cli, tmp_path):
    folder = Path(os.environ["HEARTHSTONE_REPLAYS"])
    texts = [path.read_text(errors="replace") for path in folder.iterdir()]
    games = sum(
        text.count("<Game ") + text.count("GameState.DebugPrintPower() - CREATE_GAME") for text in texts
    )
    found = json.loads(cli("encode", folder, "--out", tmp_path / "t.csv", "--json")[1])
    assert found["games"] == games and all("breaks off" in each for each in found["skipped"])
    sheet = plylens.read_sheet(tmp_path / "t.csv")
    health = sheet.values[:, sheet.columns.index("own hero: health")]
    assert np.all(health > 0) and len(set(health)) > 5
    status, output, _ = cli(
        "concepts",
        "hearthstone",
        "pretrained",
        "--table",
        tmp_path / "t.csv",
        "--k",
        2,
        "--layer",
        "blocks",
        "--out",
        tmp_path,
        "--json",
    )
    assert status == 0 and json.loads(output)["k"] == 2
