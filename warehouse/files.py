"""File writes that a crash or a power cut cannot leave half done."""

import os
from pathlib import Path


def write_whole(path: Path, text: str, scratch: Path) -> None:
    """Write `text` in the folder `scratch`, then move it to `path` on the same disk."""
    draft = scratch / f"{path.name}.draft"
    draft.write_text(text, encoding="utf-8")
    move_whole(draft, path)


def move_whole(source: Path, target: Path) -> None:
    """Rename atomically, with the contents on disk before and the new name on disk after."""
    _flush(source)
    source.replace(target)
    _flush(target.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
