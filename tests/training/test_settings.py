import json

import pytest

import plylens
from plylens import PlylensError, TrainSettings


def read(tmp_path, data):
    (tmp_path / "settings.toml").write_bytes(data)
    return TrainSettings.from_toml(tmp_path / "settings.toml")


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    typed = b'\xef\xbb\xbf# mine\r\n\r\n  Algo = "PPO"  \r\nlearning-rate = 1e-3\r\nopponents = ["past"]\r\n'
    assert read(tmp_path, typed) == TrainSettings(algo="ppo", learning_rate=0.001, opponents=("past",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rat = 0.1", "Unknown setting 'learning_rat'. Did you mean learning_rate?"),
        ("[train]\nseed = 1", "Unknown setting 'train'"),
        ('seed = "1"', "seed must be a whole number"),
        ("seconds = nan", "seconds must be a number"),
        ("games = true", "games must be a whole number"),
        ('algo = "pppo"', "Did you mean ppo?"),
        ("opponents = []", "opponents must be a list of names"),
        ("weights = [1, -1]", "Each weight must be"),
        ("batch_size = 8\nbatch-size = 9", "given twice"),
        ("seed = 1\nalgo = ppo", "line 2"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, text, cause):
    with pytest.raises(PlylensError, match=r"settings\.toml") as caught:
        read(tmp_path, text.encode())
    assert cause in str(caught.value)


def test_flags_override_the_file_even_with_a_default_value(cli, tmp_path):
    (tmp_path / "ppo.toml").write_text('algo = "ppo"\nseed = 5\nseconds = 100\ngames = 8\n')
    flags = "--seed", 0, "--iterations", 1, "--opponents", "self", "hard", "--weights", 3, 1
    assert (
        cli("train", "tictactoe", "--config", tmp_path / "ppo.toml", *flags, "--out", tmp_path / "run")[0]
        == 0
    )
    saved = json.loads((tmp_path / "run" / "run.json").read_text())["settings"]
    expected = {
        "algo": "ppo",
        "seed": 0,
        "seconds": None,
        "games": 8,
        "opponents": ["self", "hard"],
        "weights": [3, 1],
    }
    assert expected.items() <= saved.items()


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        ("tictactoe", {"sed": 1}, "Did you mean seed"),
        ("tictactoe", {"algo": "ppo", "simulations": 8}, "ppo has no use for the setting simulations"),
        ("tictactoe", {"weights": [1, 2]}, "one weight for each of self"),
        ("tictactoe", {"init": "other", "width": 8}, "init brings its own network"),
        ("tictactoe", {"init": "nowhere"}, "Unknown agent 'nowhere'"),
        ("gymnasium:CartPole-v1", {"algo": "ppo", "opponents": ["hard"]}, "takes no opponents"),
        ("gymnasium:CartPole-v1", {}, "--algo ppo"),
    ],
)
def test_settings_that_do_not_fit_are_refused(tmp_path, game, settings, cause):
    with pytest.raises(PlylensError, match=cause):
        plylens.train(game, tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()
