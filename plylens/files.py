"""Reading the files that users type, and writing files that survive a crash and destroy no others."""

import os
import re
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from plylens.errors import PlylensError

DRAFTS = ".*.plylens-draft"
MAX_TYPED_BYTES = 32 * 2**20
SIGNATURE_BYTES = 4096  # read from each end of a file


@dataclass(frozen=True)
class FileType:
    """How to tell that an existing file is of an output's own type, and so may be replaced by it."""

    description: str
    signature: bytes
    """A regular expression that matches our own files of this type, from their first byte."""
    suffixes: tuple[str, ...] = ()
    """A file that the user names is also of this type if it ends in one of these."""

    def matches(self, path: Path) -> bool:
        """An empty file does too: it holds nothing to lose."""
        with path.open("rb") as file:
            ends = file.read(SIGNATURE_BYTES)
            file.seek(max(len(ends), path.stat().st_size - SIGNATURE_BYTES))
            ends += file.read()
        return not ends or bool(re.match(self.signature, ends, re.DOTALL))


HTML = FileType("an HTML page", rb"\s*<!doctype html>.*\n\.plylens \{", (".html", ".htm"))
PNG = FileType("a PNG picture", rb"\x89PNG", (".png",))
SVG = FileType("an SVG picture", rb"<\?xml[^>]*>\s*<!DOCTYPE svg", (".svg",))


def user_path(path: str | Path) -> Path:
    """Expand `~`. Unlike `Path.expanduser`, this lets a name such as `~deck.txt` pass."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_typed_text(path: str | Path, max_bytes: int = MAX_TYPED_BYTES, newline: str | None = None) -> str:
    path = user_path(path)
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            # A pipe has no size, so the reading is bounded too.
            if path.stat().st_size <= max_bytes and len(text := file.read(max_bytes + 1)) <= max_bytes:
                return text
    except UnicodeDecodeError:
        raise PlylensError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    raise PlylensError(f"{path} is over the limit of {max_bytes >> 20} MB.")


def check_output(path: str | Path, kind: FileType) -> None:
    """Refuse a path at which `write_file` would fail, or would destroy a file of another type."""
    path = user_path(path)
    if path.is_fifo() or path.is_char_device():
        return
    target = _target(path)
    if path.exists() and not (
        path.is_file() and (target.suffix.lower() in kind.suffixes or kind.matches(path))
    ):
        raise PlylensError(
            f"{_with_target(path)} is not {kind.description}, so it is not replaced. Choose another name."
        )
    _check_writable(path)


def check_folder(folder: str | Path, kinds: Mapping[str, FileType]) -> None:
    """Refuse a folder in which any of these names is taken by something that we did not write."""
    for name, kind in kinds.items():
        path = user_path(folder) / name
        if path.exists() and not (path.is_file() and kind.matches(path)):
            raise PlylensError(
                f"{_with_target(path)} is not {kind.description} that plylens wrote, so it is not replaced. "
                "Move it, or choose another folder."
            )
        _check_writable(path)


def write_file(path: str | Path, data: bytes, kind: FileType) -> None:
    """Write where a user asked for, making the folder if need be."""
    check_output(path, kind)
    path = user_path(path)
    _target(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)


def write_atomically(path: Path, data: bytes) -> None:
    """A crash or a full disk leaves either the old contents or the new.

    Symbolic links and permissions stay as they are, and a pipe or a terminal is written into.
    """
    try:
        if path.is_fifo() or path.is_char_device():
            path.write_bytes(data)
        elif path.exists() and not path.is_file():
            raise PlylensError(f"{_with_target(path)} is not a regular file, so it is not replaced.")
        else:
            _replace(_target(path), data)
    except OSError as error:
        error.filename = str(path)
        raise


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(DRAFTS.replace("*", uuid.uuid4().hex))
    try:
        with draft.open("wb") as file:
            if path.exists():  # before the data, which may be private
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _check_writable(path: Path) -> None:
    target = _target(path)
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir():
        raise PlylensError(f"Cannot write {path}: {folder} is not a folder.")
    for each in (folder, target):
        if each.exists() and not os.access(each, os.W_OK):
            raise PlylensError(f"Cannot write {path}: {each} is read-only.")


def _target(path: Path) -> Path:
    """Follow symbolic links, also to a file that is not there yet."""
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise PlylensError(f"Cannot write {path}: its symbolic links form a loop.")
    return target


def _with_target(path: Path) -> str:
    return f"{path}, a link to {_target(path)}," if path.is_symlink() else str(path)
