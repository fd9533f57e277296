"""Reading the files that users type, and writing files that survive a crash."""

import os
import uuid
from pathlib import Path

from plylens.errors import PlylensError

DRAFTS = ".*.plylens-draft"
MAX_TYPED_BYTES = 32 * 2**20


def read_typed_text(path: str | Path, max_bytes: int = MAX_TYPED_BYTES) -> str:
    path = Path(path).expanduser()
    if path.stat().st_size > max_bytes:
        raise PlylensError(f"{path} is over the limit of {max_bytes >> 20} MB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PlylensError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def write_file(path: str | Path, data: bytes) -> None:
    """Write where a user asked for, making the folder if need be."""
    path = Path(path).expanduser()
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
