"""How soon the window is playable, how long a bot takes to answer, and the longest stall of the interface.

    python benchmarks/window.py [GAME]

It plays a game by the hints, under each tab in turn. Run it twice, so that the game is compiled.
"""

import time

BEGAN = time.perf_counter()

import json
import statistics
import sys
from itertools import pairwise

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import QApplication

import plylens
from plylens.gui.widgets.window import Window

MOVES, THINKING_SECONDS = 12, 1.5


def script(figures):
    """Runs a step at each tick of the interface thread."""
    while not (windows := [each for each in QApplication.topLevelWidgets() if isinstance(each, Window)]):
        yield
    window, session, answers = windows[0], windows[0].session, []
    figures["shown"] = time.perf_counter() - BEGAN
    while not session.can_play:
        yield
    figures["playable"] = time.perf_counter() - BEGAN
    for number in range(MOVES):
        window.controller.set(hinting=True)
        window.tabs.setCurrentIndex(number % window.tabs.count())
        until = time.perf_counter() + THINKING_SECONDS
        while time.perf_counter() < until or not window.controller.hint:
            yield
        session.play(window.controller.hint)
        began, ply = time.perf_counter(), len(session.node.moves)
        while not (session.can_play or session.view.finished):
            yield
        if replies := len(session.node.moves) - ply - 1:
            answers.append((time.perf_counter() - began) / replies)
        if session.view.finished:
            break
    figures |= {"median_answer": statistics.median(answers), "slowest_answer": max(answers)}
    session.unsaved = False
    window.close()


def main(game="connect_four"):
    application, figures, ticks = QApplication(["plylens"]), {}, []
    steps, timer = script(figures), QTimer(application, interval=2, timerType=Qt.PreciseTimer)
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), next(steps, None)))
    timer.start()
    plylens.gui.play(game)
    stalls = [later - earlier for earlier, later in pairwise(ticks) if earlier - BEGAN > figures["playable"]]
    print(
        json.dumps(
            {"game": game}
            | {name: round(each, 3) for name, each in (figures | {"longest_stall": max(stalls)}).items()}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
