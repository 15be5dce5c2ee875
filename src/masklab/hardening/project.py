"""A target file's sources as plain assembly in a folder, with a target file of their own."""

import difflib
import os
import re
import shlex
from collections.abc import Container
from pathlib import Path
from typing import Any

import tomli_w

from masklab.errors import InputError
from masklab.files import expand_home, read_toml
from masklab.hardening.flattening import assembler_flags, flattened
from masklab.hardening.instructions import Instruction
from masklab.hardening.reach import bring_within_reach
from masklab.hardening.statements import Source, Statement
from masklab.options import BuildOptions
from masklab.targets.own.argument import PYTHON_KEYS
from masklab.targets.own.target_file import TargetFile
from masklab.toolchain import own_code
from masklab.toolchain.elf import Elf
from masklab.toolchain.listing import Listing
from masklab.toolchain.names import as_in_source
from masklab.toolchain.tools import COMPILER, run_tool
from masklab.validation import normal_name

TARGET, DIFF = "target.toml", "hardening.diff"
#: One repair can put another branch out of reach.
REACH_PASSES = 8


class Project:
    def __init__(self, options: BuildOptions, compiler: str, folder: Path) -> None:
        if not (isinstance(layout := options.layout, TargetFile) and layout.sources):
            raise InputError(
                f"{options.target} names no sources, and only those can be rewritten. Give a "
                'target file with sources = ["cipher.c"].'
            )
        self._options, self._layout, self.folder = options, layout, folder
        self._cflags = own_code.words_of(layout.cflags) + own_code.words_of(options.cflags)
        flags = [*own_code.compiler_flags(options, layout.folder), *self._cflags]
        self.sources: list[Source] = []
        for name in layout.sources:
            source = flattened(layout.path(name), layout.folder, flags, compiler, folder)
            taken = [each.name for each in self.sources]
            source.name = f"{len(taken) + 1}-{source.name}" if source.name in taken else source.name
            self.sources.append(source)
        self._before = {source.name: source.text() for source in self.sources}

    def _target_file(self, folder: Path) -> bytes:
        """The user's own, for these sources in that folder, and for one count of shares."""
        values: dict[str, Any] = {
            normal_name(name): value
            for name, value in read_toml(expand_home(self._options.target)).items()
        }
        values["sources"] = [source.name for source in self.sources]
        values["cflags"] = shlex.join(assembler_flags(self._cflags))
        tables: list[tuple[dict[str, Any], tuple[str, ...]]] = [
            (values, ("reference", "intermediate"))
        ]
        for table, argument in zip(values["argument"], self._layout.argument, strict=True):
            table |= (
                {"shares": argument.share_count(self._options.shares)} if "shares" in table else {}
            )
            tables.append((table, PYTHON_KEYS))
        for table, keys in tables:
            for key in table.keys() & keys:
                file, _, function = table[key].strip().rpartition(":")
                table[key] = (
                    f"{os.path.relpath(self._layout.path(file), folder.resolve())}:{function}"
                )
        values["waive"] = [waiver for waiver in values.get("waive", ()) if "function" in waiver]
        for waiver in self._layout.waive:
            for source in self.sources:
                values["waive"] += [
                    {"line": f"{source.name}:{number}", "reason": waiver.reason}
                    for number, (_, statement) in enumerate(source.numbered(), 1)
                    if statement and statement.instruction and waiver.covers_line(*statement.origin)
                ]
        return tomli_w.dumps(
            {key: value for key, value in values.items() if value not in ("", [])}
        ).encode()

    def files(self, folder: Path) -> dict[str, bytes]:
        """As they are to lie in that folder."""
        texts = {source.name: source.text() for source in self.sources}
        texts[DIFF] = "".join(
            line
            for name, before in self._before.items()
            for line in difflib.unified_diff(
                before.splitlines(True), texts[name].splitlines(True), f"{name} (expanded)", name
            )
        )
        return {name: text.encode("latin-1", "replace") for name, text in texts.items()} | {
            TARGET: self._target_file(folder)
        }

    def copy(self, folder: Path) -> Path:
        """Writes the sources as they are now to a new folder, and gives their target file."""
        folder.mkdir()
        for name, content in self.files(folder).items():
            (folder / name).write_bytes(content)
        return folder / TARGET

    def staged(self) -> Path:
        """Writes the sources as they are now, and gives their target file."""
        for source in self.sources:
            self._make_it_assemble(source)
        (self.folder / TARGET).write_bytes(self._target_file(self.folder))
        return self.folder / TARGET

    def _make_it_assemble(self, source: Source) -> None:
        flags = [*own_code.CPU, *assembler_flags(self._cflags), "-c", "-o", "trial.o"]
        for _ in range(REACH_PASSES):
            (self.folder / source.name).write_text(source.text(), "latin-1", "replace")
            done = run_tool(COMPILER, *flags, f"./{source.name}", folder=self.folder)
            if not done.returncode:
                return
            lines = source.numbered()
            refused = {lines[int(n) - 1][1] for n in re.findall(r"\.s:(\d+): Error", done.stderr)}
            if not sum(bring_within_reach(source, each) for each in refused if each):
                break
        raise InputError(
            f"With the instructions that it needs, {source.name} does not assemble. Split the "
            f"function, or shorten its branches.\n{done.stderr.strip()[:2000]}"
        )

    def functions_without(self, statements: Container[Statement | None]) -> list[str]:
        """Those that have none of these statements."""
        has_one: dict[str, bool] = {}
        for source in self.sources:
            texts = "\n".join(each.text for each in source.statements)
            functions, name = (
                set(re.findall(r"^\.type\s+([\w.$]+)\s*,\s*%function", texts, re.M)),
                "",
            )
            for each in source.statements:
                name = each.text[:-1] if each.is_label and each.text[:-1] in functions else name
                has_one[name] = has_one.get(name, False) or each in statements
        return [as_in_source(name) for name, has in has_one.items() if name and not has]

    def statement_at(self, file: str | None, line: int | None) -> Statement | None:
        for source in self.sources:
            if source.name == file and line:
                return source.numbered()[line - 1][1]
        return None

    def decode(self, elf: Elf) -> dict[int, Statement]:
        """Gives each statement its instruction in this build, and each address its statement."""
        lines = {source.name: source.numbered() for source in self.sources}
        listing, statements = Listing(elf), {}
        for source in self.sources:
            for each in source.statements:
                each.instruction = None
        for (file, line), span in elf.line_spans():
            if not (statement := lines[file][line - 1][1] if file in lines else None):
                continue
            statements[span.start] = statement
            text = listing.place(span.start).instruction or "it"
            # The assembler may have put an IT of its own before it.
            if not text.startswith("it") and statement.text[0] != ".":
                mnemonic, _, operands = text.partition(" ")
                statement.instruction = Instruction(mnemonic, operands)
        return statements
