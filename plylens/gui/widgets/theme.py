"""Colours for light and dark, which follow the application's palette."""

from dataclasses import dataclass

from PyQt5.QtGui import QColor, QPalette
from PyQt5.QtWidgets import QApplication

APPEARANCES = "System", "Light", "Dark"
PIECES = {
    "drops": ("#e5484d", "#ffc93c"),
    "discs": ("#23262e", "#f7f7f4"),
    "marks": ("#3b82f6", "#f2711c"),
}
MORE_PIECES = "#12a594", "#ab4aba", "#978365", "#e93d82", "#46a758", "#00a2c7"
GRADES = {
    "best": "#12a06a",
    "good": "#7d8798",
    "inaccuracy": "#2b9bd9",
    "mistake": "#d98a00",
    "blunder": "#e0393e",
    "missed win": "#c857a5",
}


@dataclass(frozen=True)
class Theme:
    window: str
    panel: str
    ink: str
    faint: str
    line: str
    accent: str
    helps: str
    hurts: str
    alarm: str
    boards: dict[str, tuple[str, str]]
    """The frame and the cells, by the board's look."""


LIGHT = Theme(
    window="#f3f4f7",
    panel="#ffffff",
    ink="#1f2430",
    faint="#667085",
    line="#d5d9e0",
    accent="#2f6fed",
    helps="#0e9f6e",
    hurts="#9b51e0",
    alarm="#d13438",
    boards={
        "drops": ("#2b5fc7", "#f3f4f7"),
        "discs": ("#1d6b47", "#2f8f62"),
        "hexagonal": ("#a07c45", "#e6c690"),
        "plain": ("#d5d9e0", "#ffffff"),
        "grey": ("#b4bbc7", "#d9dde4"),
    },
)
DARK = Theme(
    window="#1b1d23",
    panel="#24272f",
    ink="#e8eaf0",
    faint="#9aa3b5",
    line="#3a3f4b",
    accent="#5b93ff",
    helps="#2fcf95",
    hurts="#b983ff",
    alarm="#ff7a7f",
    boards={
        "drops": ("#28519f", "#1b1d23"),
        "discs": ("#14492f", "#27784f"),
        "hexagonal": ("#70562f", "#bf9f6a"),
        "plain": ("#30343e", "#464c5a"),
        "grey": ("#454b58", "#69717f"),
    },
)


def theme_of(palette: QPalette) -> Theme:
    return DARK if palette.window().color().lightness() < 128 else LIGHT


def piece_colour(style: str, player: int) -> QColor:
    colours = (*PIECES[style], *MORE_PIECES)
    return QColor(colours[player % len(colours)] if player >= 0 else "#9aa0aa")


def faded(colour: str | QColor, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(min(max(opacity, 0), 1))
    return result


def apply_theme(theme: Theme) -> None:
    role, palette = QPalette.ColorRole, QPalette(QColor(theme.panel), QColor(theme.window))
    colours = {
        theme.ink: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        theme.panel: (role.Base, role.Button, role.ToolTipBase),
        theme.window: (role.Window, role.AlternateBase),
        theme.accent: (role.Highlight, role.Link),
        theme.line: (role.Mid,),
        theme.faint: (role.PlaceholderText,),
    }
    for colour, roles in colours.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    palette.setColor(role.HighlightedText, QColor("white"))
    for each in colours[theme.ink]:
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded(theme.faint, 0.55))
    QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
    for widget in QApplication.allWidgets():
        if sheet := widget.styleSheet():  # such a widget keeps its old colours until it is styled again
            widget.setStyleSheet(sheet)
