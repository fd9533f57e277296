"""Reading the files that users type, and writing files that survive a crash."""

import os
import uuid
from pathlib import Path

from plylens.errors import PlylensError

DRAFTS = ".*.plylens-draft"
MAX_TYPED_BYTES = 32 * 2**20


def user_path(path: str | Path) -> Path:
    """Expand `~`. Unlike `Path.expanduser`, this lets a name such as `~deck.txt` pass."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_typed_text(path: str | Path, max_bytes: int = MAX_TYPED_BYTES) -> str:
    path = user_path(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            # A pipe has no size, so the reading is bounded too.
            if path.stat().st_size <= max_bytes and len(text := file.read(max_bytes + 1)) <= max_bytes:
                return text
    except UnicodeDecodeError:
        raise PlylensError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    raise PlylensError(f"{path} is over the limit of {max_bytes >> 20} MB.")


def write_file(path: str | Path, data: bytes) -> None:
    """Write where a user asked for, making the folder if need be."""
    path = user_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)


def write_atomically(path: Path, data: bytes) -> None:
    """A crash or a full disk leaves either the old contents or the new."""
    draft = path.with_name(DRAFTS.replace("*", uuid.uuid4().hex))
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
