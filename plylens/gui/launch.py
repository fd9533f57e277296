"""Opening the window, or saying what the machine lacks for it."""

import importlib.util
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from plylens.envs.user_errors import describe_crash
from plylens.errors import PlylensError, install_hint
from plylens.explain.moves.methods.registry import DEFAULT_METHOD, METHODS, MethodLike, load_method
from plylens.files import user_path
from plylens.gui.records import AUTO, PERSON, Setup, UserObjects
from plylens.gui.session.game import Session
from plylens.gui.worker.client import Worker
from plylens.specs import format_spec, parse_spec

DEFAULT_GAME = "connect_four"
QT_CHECK = "from PyQt5.QtGui import QGuiApplication; QGuiApplication(['plylens'])"
LIBRARIES = (
    "libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 "
    "libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0 libxcb-xinerama0"
)


def play(
    game: Any = None,
    agent: Any = None,
    *,
    seats: Sequence[Any] | None = None,
    method: MethodLike = DEFAULT_METHOD,
    agents: Mapping[str, Any] | None = None,
    explainers: Mapping[str, Callable[..., Any]] | None = None,
) -> None:
    """Open the window on a game against `agent`, and return once it is closed.

    `game` and `agent` are whatever `load_game` and `load_agent` take. `seats` instead names every seat, with
    "person" for a person. `agents` are offered for new games. An explainer is called with the game, an agent,
    a batch of one position and a move's name. It returns an `Explanation`, or a number for each piece's name.
    The Why? tab starts with `method`, and also offers every registered one.
    """
    if importlib.util.find_spec("PyQt5") is None:
        raise PlylensError(f"The window needs PyQt5. {install_hint('gui')}")
    if agent is not None and seats is not None:
        raise PlylensError("Give an agent or seats, not both.")
    if not all(isinstance(each, Mapping | None) for each in (agents, explainers)):
        raise PlylensError('Give each of agents and explainers a name, as in {"Mine": mine}.')
    load_method(method)  # a mistake in it is reported before any window opens
    methods = [METHODS.get(str(method), method), *METHODS.values()]
    objects = UserObjects({}, dict(agents or {}), dict(explainers or {}), methods)
    setup = Setup(
        _named(DEFAULT_GAME if game is None else game, objects.games),
        tuple(_named(seat, objects.agents) for seat in seats or (PERSON, AUTO if agent is None else agent)),
    )
    with closing(Worker(objects)) as worker:  # it starts first, and loads the game while Qt does
        session = Session(worker)
        session.start(setup)
        _check_display()
        _run(session, setup)


def _named(thing: Any, known: dict[str, Any]) -> str:
    """Return a name with its whole path. An object is entered in `known` under a name of its own."""
    if isinstance(thing, (str, Path)):
        name, options = parse_spec(str(thing))  # a saved game must find its files from any folder
        if "network" in options:
            options["network"] = user_path(str(options["network"])).resolve()
        is_path = isinstance(thing, Path) or os.sep in name or name.lower().endswith(".py")
        if is_path and (path := user_path(name)).exists():
            return format_spec(str(path.resolve()), options)
        return format_spec(name, options) if "network" in options else str(thing)
    name = getattr(thing, "name", None) or getattr(thing, "__name__", type(thing).__name__)
    name = format_spec(name, getattr(thing, "options", {}))
    while known.setdefault(name, thing) is not thing:
        name += "'"
    return name


def _check_display() -> None:
    """Qt aborts the process where it cannot open a window, so another process tries first."""
    if sys.platform != "linux":
        return
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise PlylensError("There is no display. Run this on a desktop, over `ssh -X`, or under xvfb-run.")
    command = [sys.executable, "-P", "-c", QT_CHECK]
    tried = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if "could not connect to display" in tried.stderr:
        raise PlylensError(f"Cannot connect to the display {os.environ.get('DISPLAY', '')}. Check $DISPLAY.")
    if tried.returncode:
        reason = re.search(r"ImportError: .*|Could not .*", tried.stderr)
        raise PlylensError(
            f"Qt cannot start{f' ({reason[0].strip()})' if reason else ''}.\n"
            f"On Debian or Ubuntu, run: sudo apt install {LIBRARIES}"
        )


def _run(session: Session, setup: Setup) -> None:
    from PyQt5 import sip
    from PyQt5.QtCore import QEventLoop, QSettings, Qt, QTimer
    from PyQt5.QtWidgets import QApplication

    from plylens.gui.widgets.window import Window

    if (application := QApplication.instance()) is None:
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_UseHighDpiPixmaps)
        QApplication.setHighDpiScaleFactorRoundingPolicy(Qt.HighDpiScaleFactorRoundingPolicy.PassThrough)
        application = QApplication(["plylens"])
    window = Window(session, setup, QSettings("plylens", "plylens"))
    loop = QEventLoop(application)
    window.closed.connect(loop.quit)
    window.show()

    def close() -> None:
        heartbeat.timeout.disconnect(close)
        window.close()

    heartbeat = QTimer(window)  # Python notices Ctrl-C only while it runs
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start(200)
    before = signal.signal(signal.SIGINT, lambda *_: heartbeat.timeout.connect(close))
    hook = sys.excepthook  # with the default one PyQt aborts, and the game is lost
    sys.excepthook = lambda kind, error, trace: session.show_error(describe_crash(error))
    try:
        loop.exec()
    finally:
        sys.excepthook = hook
        signal.signal(signal.SIGINT, before)
        sip.delete(window)  # or else its timers could call what Python has half collected
