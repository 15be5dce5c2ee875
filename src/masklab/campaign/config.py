"""A campaign's config: flat TOML with the flags' names, where a list sweeps an option."""

import itertools
import math
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from masklab import targets
from masklab.assess.engine import EngineOptions
from masklab.assess.test_suite import TvlaOptions
from masklab.errors import InputError, nearest
from masklab.files import PathLike, expand_home, packaged, read_toml
from masklab.options import MAX_TRACES, SOURCE_SUFFIXES, BuildOptions, CaptureOptions
from masklab.traces import cleaning
from masklab.traces.ranges import Ranges
from masklab.validation import INTERNAL, NUMBER, normal_name

MAX_RUNS, MOST_CPA_SHARES = 1000, 8
#: The name of the tables that hold options for runs of so many shares and more.
BY_SHARES = "from_shares"
#: A list is the value of these options, and no sweep.
LIST_OPTIONS = ("exclude", "points", "clean", "without")


class RunOptions(EngineOptions, TvlaOptions, CaptureOptions):
    """One combination of a campaign's options."""

    traces: Annotated[int, NUMBER] = Field(
        0, ge=1, le=MAX_TRACES, description="How many traces to capture for each TVLA."
    )
    fixed_inputs: Annotated[int, NUMBER] = Field(
        1, ge=1, le=100, description="Repeat each run with so many drawn keys and fixed inputs."
    )
    #: Which of those this run has, from 1.
    input: Annotated[int, INTERNAL] = 1
    separate_seeds: bool = Field(
        False, description="Give each run a seed of its own, derived from the campaign's."
    )
    claim: Annotated[int, NUMBER] | None = Field(
        None, ge=0, le=128, description="The order that the code claims; by default shares - 1."
    )
    proof_seconds: Annotated[float, NUMBER] = Field(
        2, ge=0, le=1e7, description="How long verify may search for each firmware; 0 skips it."
    )
    cost: bool = Field(False, description="Also count ANDs, random words, cycles, RAM and code.")
    cpa_traces: Annotated[int, NUMBER] = Field(
        0, ge=0, le=MAX_TRACES, description="Also attack this many traces of random inputs."
    )
    cpa_order: Annotated[int, NUMBER] = Field(
        1,
        ge=1,
        le=MOST_CPA_SHARES,
        description='1, or the number of shares; "shares" follows a sweep of those.',
    )
    experiments: Annotated[int, NUMBER] | None = Field(
        None,
        ge=2,
        le=1000,
        description="Also attack this many parts of CPA's traces, for success rates.",
    )
    disclosure_traces: Annotated[int, NUMBER] = Field(
        0,
        ge=0,
        le=MAX_TRACES,
        description="Also find the traces to disclosure, attacking with up to so many.",
    )
    disclosure_seconds: Annotated[float, NUMBER] = Field(
        60, gt=0, le=1e7, description="How long each of those attacks may take."
    )
    least_noise: bool = Field(
        False, description="Also estimate the least noise that withstands 1, 10³ and 10⁵ traces."
    )
    cpa_region: str | None = Field(
        None, description="What CPA sees; by default the shortest that gives the whole key."
    )
    stop_at_leak: bool = Field(False, description="End each run's TVLA at its first leak.")
    keep_traces: bool | None = Field(
        None, description="Store the traces; by default only measured ones."
    )
    overlay: bool = Field(True, description="Lay measured t-curves over the emulator's.")
    exclude: Ranges = Field([], description="Traces for TVLA to leave out, as in 1000:2000.")
    clean: cleaning.Steps = Field([], description=cleaning.CLEAN)

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        if self.bench != "emulator":
            yield ["proof_seconds"], "on a board"
        if not self.disclosure_traces:
            yield ("disclosure_seconds", "least_noise"), "without disclosure_traces"
        if not self.cpa_traces:
            yield ("cpa_order", "cpa_region", "experiments"), "without cpa_traces"
        if not self.traces:
            tested = {
                *TvlaOptions.model_fields,
                "region",
                "fixed_inputs",
                "separate_seeds",
                "claim",
                "proof_seconds",
                "stop_at_leak",
                "exclude",
            }
            yield sorted(tested), "without traces"

    @property
    def claimed_order(self) -> int | None:
        """None if nothing says how the code is masked."""
        if self.claim is None and self.resolved_target.has_known_shares:
            return self.shares - 1
        return self.claim


@dataclass(frozen=True)
class Config:
    title: str
    #: The name of the default output folder.
    stem: str
    runs: list[RunOptions]
    #: The options that differ between runs.
    swept: list[str]
    #: On the share counts that a cipher does not take, and on options without effect.
    notes: list[str]


def find(name: PathLike) -> Path:
    """A file, or else one of the configs that come with masklab."""
    path = Path(name)
    own = {config.stem: config for config in sorted(packaged("configs").glob("*.toml"))}
    if path.is_file():
        return path
    if str(name).removesuffix(".toml") in own:
        return own[path.stem]
    raise InputError(
        f"There is no config file {path}. masklab has its own too. {nearest(path.stem, own)}"
    )


def load(source: PathLike | Mapping[str, Any], **overrides: object) -> Config:
    if isinstance(source, Mapping):
        return _expand(source, overrides, "campaign")
    path = find(source)
    values = read_toml(path)
    try:
        return _expand(_from_folder(values, path.parent), overrides, path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_folder(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A config names target files, gadgets, models and steps from where it lies."""

    def moved(value: object) -> object:
        if isinstance(value, list):
            return list(map(moved, value))
        name = str(value).strip()
        is_path = targets.is_path(name) or name.endswith(SOURCE_SUFFIXES)
        return str(folder / expand_home(name)) if is_path else value

    def moved_steps(steps: object) -> list[object]:
        listed = steps if isinstance(steps, list) else filter(str.strip, str(steps).split(";"))
        return [
            str(folder / expand_home(step.strip()))
            if isinstance(step, str) and cleaning.is_users(step.strip())
            else step
            for step in listed
        ]

    movers = {"target": moved, "gadget": moved, "leakage": moved, "clean": moved_steps}
    return {
        k: movers[name](v) if (name := normal_name(k)) in movers else v for k, v in values.items()
    }


def _named(raw: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in raw.items():
        if normal_name(name) in values:
            raise InputError(f"The option '{normal_name(name)}' is given twice. Keep one.")
        if isinstance(value, dict) and normal_name(name) not in (
            *RunOptions.model_fields,
            BY_SHARES,
        ):
            raise InputError(f"There is no table [{name}]. Put its options at the top of the file.")
        values[normal_name(name)] = value
    return values


def _is_sweep(name: str, value: object) -> bool:
    return isinstance(value, list | tuple | range) and name not in LIST_OPTIONS


def _share_tables(tables: object) -> dict[int, dict[str, Any]]:
    """The options of each table [from_shares.N], by N in rising order."""
    if not isinstance(tables, Mapping) or not all(
        re.fullmatch("[1-9][0-9]{0,2}", str(least)) and isinstance(table, Mapping)
        for least, table in tables.items()
    ):
        raise InputError(f"{BY_SHARES} needs a share count, as in the table [{BY_SHARES}.8].")
    named = {int(least): _named(table) for least, table in tables.items()}
    for least, table in named.items():
        for name, value in table.items():
            if name in ("title", "target", "gadget", "shares", "input") or _is_sweep(name, value):
                raise InputError(
                    f"[{BY_SHARES}.{least}] cannot sweep an option or choose the firmware. "
                    f"Put '{name}' at the top of the file."
                )
            if name not in RunOptions.model_fields:
                hint = nearest(name, RunOptions.model_fields)
                raise InputError(f"[{BY_SHARES}.{least}] has no option '{name}'. {hint}")
    return dict(sorted(named.items()))


def _expand(raw: Mapping[str, Any], overrides: Mapping[str, object], stem: str) -> Config:
    given: dict[str, Any] = {name: value for name, value in overrides.items() if value is not None}
    values = _named(raw) | given
    if "input" in values:
        raise InputError("There is no option 'input'. Did you mean 'fixed' or 'fixed_inputs'?")
    title = str(values.pop("title", stem))
    tables = _share_tables(values.pop(BY_SHARES, {}))
    lists = {name: value for name, value in values.items() if _is_sweep(name, value)}
    if empty := [name for name, choices in lists.items() if not choices]:
        raise InputError(f"The list for '{empty[0]}' is empty. Give at least one value.")
    if (count := math.prod(map(len, lists.values()))) > MAX_RUNS:
        raise InputError(f"The lists make {count:,} runs, and the limit is {MAX_RUNS:,}. Split it.")
    runs: list[RunOptions] = []
    for choice in itertools.product(*lists.values()):
        chosen = values | dict(zip(lists, choice, strict=True))
        chosen |= _for_its_shares(chosen, tables, given)
        if str(chosen.get("cpa_order")).strip().lower() == "shares":
            chosen["cpa_order"] = _cpa_order_for(chosen)
        run = RunOptions.parse(chosen)
        if run.disclosure_traces and run.bench != "emulator":
            raise InputError(
                "disclosure_traces is for the emulator. On a board, use `masklab attack`."
            )
        if run.profiling:
            raise InputError("A campaign never assesses profiling firmware. Drop profiling.")
        if run.cpa_traces and run.cpa_order not in (1, run.shares):
            raise InputError(f"With {run.shares} shares, cpa_order must be 1 or {run.shares}.")
        if run.plan == "random" and not run.specific:
            raise InputError("A campaign's plan needs two groups. For CPA, give cpa_traces.")
        asked_to_vary = run.vary if "vary" in run.model_fields_set else run.cipher.usual_vary
        if run.cpa_traces and asked_to_vary != "plaintext" and not run.plants_shares:
            raise InputError("CPA needs one key. Drop cpa_traces, or let vary be plaintext.")
        if not run.traces and (not run.cost or run.cpa_traces or run.disclosure_traces):
            raise InputError(
                "The option 'traces' is missing. Say how many to capture for TVLA. "
                "Only a campaign that counts alone, with cost = true, needs none."
            )
        if run.fixed_inputs > 1 and run.fixed and (run.key or not run.cipher.key_bytes):
            raise InputError(
                "fixed_inputs draws the fixed inputs, and these are given. Drop it, and make "
                "fixed a list."
            )
        if run not in runs:
            runs.append(run)
    runs, notes = _within_share_limits(runs)
    if (count := sum(run.fixed_inputs for run in runs)) > MAX_RUNS:
        raise InputError(f"That makes {count:,} runs, and the limit is {MAX_RUNS:,}. Split it.")
    runs = [
        run.model_copy(update={"input": number})
        for run in runs
        for number in range(1, run.fixed_inputs + 1)
    ]
    most_shares = max(run.shares for run in runs)
    notes += [
        f"No run has {least} shares or more, so [{BY_SHARES}.{least}] has no effect."
        for least in tables
        if least > most_shares and "shares" not in given
    ]
    # An option that some run of a sweep uses has its effect.
    notes += [note for note in runs[0].idle() if all(note in run.idle() for run in runs)]
    swept = [
        name
        for name in (*lists, "input")
        if any(getattr(run, name) != getattr(runs[0], name) for run in runs)
    ]
    return Config(title, stem, runs, swept, notes)


def _shares_of(chosen: Mapping[str, Any]) -> int:
    firmware = {name: value for name, value in chosen.items() if name in BuildOptions.model_fields}
    return BuildOptions.parse(firmware).shares


def _cpa_order_for(chosen: Mapping[str, Any]) -> int:
    if (shares := _shares_of(chosen)) > MOST_CPA_SHARES and chosen.get("cpa_traces"):
        raise InputError(
            f"CPA joins {MOST_CPA_SHARES} shares at most, and a run has {shares}. Give those runs "
            f"cpa_traces = 0, in a table [{BY_SHARES}.{MOST_CPA_SHARES + 1}]."
        )
    return min(shares, MOST_CPA_SHARES)


def _for_its_shares(
    chosen: Mapping[str, Any], tables: Mapping[int, Mapping[str, Any]], flags: Container[str]
) -> dict[str, Any]:
    """What the tables say for one run. A later table outranks an earlier, and a flag both."""
    if not tables:
        return {}
    shares = _shares_of(chosen)
    return {
        name: value
        for least, table in tables.items()
        if least <= shares
        for name, value in table.items()
        if name not in flags
    }


def _within_share_limits(runs: list[RunOptions]) -> tuple[list[RunOptions], list[str]]:
    """One list of share counts serves all targets. A target left with none is refused later."""
    able = {run.target for run in runs if run.shares <= run.cipher.max_shares}
    kept, limited = [], {}
    for run in runs:
        if run.shares > run.cipher.max_shares and run.target in able:
            limited[run.target] = run.cipher.max_shares
        else:
            kept.append(run)
    return kept, [
        f"Left out: more than {limit} shares, which is the limit of "
        f"{', '.join(target for target in limited if limited[target] == limit)}."
        for limit in sorted(set(limited.values()))
    ]
