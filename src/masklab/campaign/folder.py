"""A campaign's folder. It remembers what it holds, so that only the same campaign resumes there."""

import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from masklab.errors import InputError
from masklab.files import read_text, write_atomically
from masklab.reporting import PRODUCTS

MANIFEST = "campaign.json"
MAX_MANIFEST_BYTES = 1 << 26
DEFAULT_PARENT = Path("out")


def _manifest(folder: Path) -> dict[str, Any] | None:
    """Empty if the folder is free, and None if it holds something of unknown origin."""
    if not (folder / MANIFEST).is_file():
        is_taken = folder.is_file() or any((folder / name).exists() for name in (*PRODUCTS, "data"))
        return None if is_taken else {}
    try:
        manifest = json.loads(read_text(folder / MANIFEST, MAX_MANIFEST_BYTES))
    except (ValueError, RecursionError):
        return None
    return (
        manifest if isinstance(manifest, dict) and isinstance(manifest.get("seed"), int) else None
    )


def _suits(folder: Path, contents: object) -> bool:
    manifest = _manifest(folder)
    return manifest is not None and (not manifest or manifest.get("contents") == contents)


def choose(wanted: Path | None, stem: str, contents: object) -> Path:
    """`contents` describes the campaign in JSON's types."""
    if wanted is None:
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return next(DEFAULT_PARENT / n for n in names if _suits(DEFAULT_PARENT / n, contents))
    if not _suits(wanted, contents):
        raise InputError(
            f"{wanted} {_obstacle(wanted)}, and is left as it is. "
            "Choose another --out, or delete it."
        )
    return wanted


def _obstacle(folder: Path) -> str:
    """Why a folder does not suit."""
    if folder.is_file():
        return "is a file"
    if (folder / MANIFEST).is_file() and _manifest(folder) is None:
        read_text(folder / MANIFEST, MAX_MANIFEST_BYTES)  # which says why, if it cannot
        return f"has a damaged {MANIFEST}, so it may hold the results of another config"
    return "holds the results of another config or firmware"


def claim(folder: Path, contents: object, new_seed: Callable[[], int]) -> int:
    """Returns the seed that the campaign in this folder has had from its start."""
    manifest = _manifest(choose(folder, "", contents))
    if not manifest:
        manifest = {"seed": new_seed(), "contents": contents}
        write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1).encode())
    return int(manifest["seed"])
