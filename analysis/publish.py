"""What the pipelines share: each writes its files, and its own section of the results' page."""

import argparse
import json
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

import masklab

INTRODUCTION = """# Results

`make results` writes this page and its files, by [the study's scripts](../docs/study.md).
*Simulated* traces and *modelled* cycles come from [the emulator](../docs/emulator.md), under a
model that is not fitted to silicon. Only what says *measured* comes from a board.
"""
#: So that the same results give the same files.
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "masklab", "pdf.fonttype": 42, "font.size": 9}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
matplotlib.rcParams.update(STYLE)
#: It is part of each title over `traces_text`, so that it goes wherever the table goes.
ESTIMATES = '≈ and "over" mark estimates. A better attack than ours may need fewer traces.'


def traces_text(row: Mapping[str, Any]) -> str:
    """From a row of a report's table `security`: what the attack took, or else the estimate."""
    if row["traces, by the attack"]:
        return f"{row['traces, by the attack']:,}"
    return f"≈ {row['traces, estimated']}".replace("≈ over", "over")


def _place(section: str) -> int:
    return int(section[0]) if section[0].isdigit() else 0


class Section:
    """The number in its heading is its place on the page. The one without a number comes first."""

    def __init__(self, heading: str, description: str | None) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="what the capture scripts wrote")
        parser.add_argument("results", type=Path, help="where the page and its files go")
        arguments = parser.parse_args()
        self.data: Path = arguments.data
        self.results: Path = arguments.results
        self.results.mkdir(parents=True, exist_ok=True)
        self.heading, self.parts = heading, list[str]()
        self.source: dict[str, str] = {}

    def _finished(self, campaign: str, name: str) -> Path:
        path = self.data / campaign / name
        if not path.is_file():
            raise SystemExit(f"{path} is missing. Run capture/campaigns.py on {campaign}.toml.")
        return path

    def _read(self, campaign: str, name: str) -> Any:
        return json.loads(self._finished(campaign, name).read_text())

    def campaign(self, name: str) -> dict[str, Any]:
        """A finished campaign's results."""
        return self._read(name, "results.json")

    def config(self, name: str) -> dict[str, Any]:
        return self._read(name, "config.json")

    def report(self, name: str) -> Any:
        """The same as an object, which has tables and figures."""
        return masklab.report(self._finished(name, "results.json").parent)

    def made_by(self, config: str, setups: Iterable[Mapping[str, Any]]) -> None:
        """Say where the tables and figures that follow come from."""
        listed = list(setups)
        self.source = {"config": config} | {
            name: ", ".join(sorted({str(setup.get(name, "unused")) for setup in listed}))
            for name in ("origin", "seed", "compiler")
        }

    @property
    def _credit(self) -> str:
        return "{origin}; {config}; seed {seed}; {compiler}".format(**self.source)

    def text(self, paragraph: str) -> None:
        words = " ".join(paragraph.split())
        self.parts.append(textwrap.fill(words, 100, break_on_hyphens=False, break_long_words=False))

    def table(self, name: str, table: masklab.Table, shown: masklab.Table | None = None) -> None:
        """The page and LaTeX get `shown`, if the whole table is too long to read."""
        rounded = (
            {key: float(f"{v:.5g}") if isinstance(v, float) else v for key, v in row.items()}
            for row in table.rows
        )
        shown = shown or table
        texts = {
            "csv": masklab.Table(self.source | row for row in rounded).to_csv(),
            "tex": masklab.Table(shown.rows, f"{shown.title} ({self._credit})").to_latex(),
        }
        for suffix, text in texts.items():
            (self.results / f"{name}.{suffix}").write_text(text, encoding="utf-8")
        self.parts += [shown.to_markdown().strip(), f"[CSV]({name}.csv) · [LaTeX]({name}.tex)"]

    def figure(self, name: str, figure: Figure, description: str) -> None:
        figure.suptitle(self._credit, x=0.995, ha="right", fontsize=7, color="0.4")
        for suffix, metadata in UNDATED.items():
            figure.savefig(self.results / f"{name}.{suffix}", metadata=metadata)
        self.parts.append(f"[![{description}]({name}.svg)]({name}.pdf)")

    def write(self) -> None:
        page = self.results / "README.md"
        earlier = page.read_text(encoding="utf-8").split("\n## ")[1:] if page.exists() else []
        sections = {_place(section): section for section in earlier}
        own = "\n\n".join([self.heading, *self.parts, f"<sub>{self._credit}</sub>\n"])
        sections[_place(own)] = own
        ordered = (sections[number] for number in sorted(sections))
        page.write_text("\n## ".join([INTRODUCTION, *ordered]), encoding="utf-8")
        print(f"{page}: {self.heading}")
