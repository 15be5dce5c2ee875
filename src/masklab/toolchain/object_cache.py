"""Keeps each compiled file of the firmware, since most are the same from one build to the next.

An object's key covers its source, all that this may include, and its flags. A macro that none of
those texts names is left out, so that a file which ignores the share count is compiled once.
"""

import hashlib
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from masklab.errors import BenchError, InputError
from masklab.files import cache_folder, write_to_cache
from masklab.toolchain import macro_lines
from masklab.toolchain.tools import compiler_version

_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<](.*?)[">]', re.MULTILINE)
CHECKSUM_BYTES = hashlib.sha256().digest_size


def _texts(source: str, folders: list[str], sources: Mapping[str, bytes]) -> dict[str, bytes]:
    """The source, and what it includes under any condition."""
    texts, waiting = dict[str, bytes](), [source]
    while waiting:
        name = waiting.pop()
        if name in texts:
            continue
        texts[name] = sources[name]
        for included in _INCLUDE.findall(texts[name]):
            places = (posixpath.dirname(name), *folders)
            paths = (posixpath.normpath(f"{place or '.'}/{included.decode()}") for place in places)
            waiting += [path for path in paths if path in sources][:1]
    return texts


def _key(tools: object, flags: list[str], source: str, sources: Mapping[str, bytes]) -> str:
    texts = _texts(source, [flag[2:] for flag in flags if flag.startswith("-I")], sources)
    code = b"\n".join(texts.values())

    def matters(flag: str) -> bool:
        if flag.startswith("-D"):
            return flag[2:].partition("=")[0].encode() in code
        return not flag.startswith(("-I", "-fdebug-prefix-map"))

    return hashlib.sha256(repr((tools, list(filter(matters, flags)), texts)).encode()).hexdigest()


def _entries(commands: str, sources: Mapping[str, bytes]) -> Iterator[tuple[str, Path]]:
    """Each object that make would compile, and its place in the cache."""
    tools = compiler_version(), Path(macro_lines.__file__).read_bytes()
    for command in commands.replace("\\\n", "").splitlines():
        match shlex.split(command):
            # A user's flags, which come from a file, may reach beyond our sources.
            case [_, *flags, "-c", source, "-o", target] if "@cipher.flags" not in flags:
                yield target, cache_folder() / "objects" / _key(tools, flags, source, sources)


def restore(commands: str, sources: Mapping[str, bytes], folder: Path) -> dict[Path, Path]:
    """`commands` is what `make -n` prints. Returns the objects that are lacking, for `keep`."""
    lacking = {}
    for target, entry in _entries(commands, sources):
        stored = b""
        with suppress(OSError):
            stored = entry.read_bytes()
        content = stored[CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() == stored[:CHECKSUM_BYTES]:
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            (folder / target).write_bytes(content)
        else:
            lacking[folder / target] = entry
    return lacking


def keep(lacking: Mapping[Path, Path]) -> None:
    with suppress(InputError, BenchError):  # storing the firmware tells of a cache that is full
        for built, entry in lacking.items():
            content = built.read_bytes()
            write_to_cache(entry, hashlib.sha256(content).digest() + content)
