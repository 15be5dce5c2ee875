"""Which of a file's arrays are the traces, the plaintexts and so on: by options, or by name."""

import posixpath
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from masklab.errors import InputError, nearest
from masklab.traces.base import ARRAYS
from masklab.traces.formats import side_files, spill
from masklab.traces.formats.base import Contents, LazyArray
from masklab.traces.given import GivenArray
from masklab.traces.roles import USUAL_NAMES, plain_name
from masklab.validation import PYTHON_ONLY, Options, one_of

_WHERE = "An array's name, a .npy or .csv file, or either with columns as in data[0:16]."
_WITH_COLUMNS = re.compile(r"(.+)\[\s*(\d{0,18})\s*:\s*(\d{0,18})\s*\]")


#: The values of `groups` that are no labels: what marks the fixed group.
BY_FILE, BY_KEY, BY_PLAINTEXT = "files", "key", "plaintext"


def _grouping(value: object) -> str:
    parts = value if isinstance(value, list | tuple) else str(value).split(",")
    labels = [str(part).strip() for part in parts]
    if len(labels) == 1 and labels[0].lower() in (BY_FILE, BY_KEY, BY_PLAINTEXT):
        return labels[0].lower()
    if len(labels) != 2 or labels[0] == labels[1] or any("," in label for label in labels):
        raise InputError("Give two different labels, as in 1,2; or files, key or plaintext.")
    return ",".join(labels)


class Locations(Options):
    traces_at: str | None = Field(None, description=f"Where the traces lie. {_WHERE}")
    plaintext_at: str | None = Field(None, description="Where the plaintexts lie.")
    ciphertext_at: str | None = Field(None, description="Where the ciphertexts lie.")
    key_at: str | None = Field(None, description="Where the key lies.")
    group_at: str | None = Field(None, description="Where the group labels lie.")
    masks_at: str | None = Field(None, description="Where the masks lie, as bytes.")
    traces_in: Annotated[str, one_of("rows", "columns")] | None = Field(
        None, description="Whether each trace is one of the array's rows, as usual, or columns."
    )
    groups: Annotated[str, BeforeValidator(_grouping)] | None = Field(
        None,
        description="The labels of the two groups, as in 1,2. Or files, if each is one group; or "
        "key or plaintext, whichever recurs in the fixed group.",
    )
    key: GivenArray | None = Field(None, description="The key, in place of any stored one.")
    plaintext: Annotated[GivenArray | None, PYTHON_ONLY] = Field(
        None, description="The plaintexts, as an array with a row for each trace."
    )
    ciphertext: Annotated[GivenArray | None, PYTHON_ONLY] = Field(
        None, description="The ciphertexts, likewise."
    )
    masks: Annotated[GivenArray | None, PYTHON_ONLY] = Field(
        None, description="The masks, likewise."
    )
    group: Annotated[GivenArray | None, PYTHON_ONLY] = Field(
        None, description="The group labels, likewise."
    )

    @property
    def labels(self) -> list[str] | None:
        """Those of the fixed and the random group, if they were given."""
        return self.groups.split(",") if self.groups and "," in self.groups else None


class Preferences(NamedTuple):
    """What an analysis wants of a file, where no option says."""

    #: Of ASCAD's two sets, the one for profiling.
    profiling_set: bool = False
    #: Other tools mean other things by masks than we do, so those are read only if wanted.
    masks: bool = False


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:5]) + (", ..." if names[5:] else "")


def _choose_with(role: str) -> str:
    return f" Choose with --{role}-at." if f"{role}_at" in Locations.model_fields else ""


class Locator:
    """Finds an array for each role, and notes whatever it passed over."""

    def __init__(
        self,
        path: Path,
        contents: Contents,
        locations: Locations,
        preferences: Preferences,
        resources: ExitStack,
    ) -> None:
        self._path, self._available, self._resources = path, dict(contents.arrays), resources
        self._valid_traces, self._preferences = contents.valid_traces, preferences
        self._are_columns = locations.traces_in == "columns"
        self.notes = list(contents.notes)
        #: Each role's array, and the name that it has for the user.
        self.arrays: dict[str, LazyArray] = {}
        self.places: dict[str, str] = {}
        #: The first column that a role takes of its array, where it does not take all.
        self.crops: dict[str, int] = {}

        traces_at = locations.traces_at or contents.traces_at or self._usual_traces()
        self._take("traces", traces_at)
        whole, _ = self._split(traces_at)
        folder = posixpath.dirname(whole.lstrip("/")) if self._is_in_file(whole) else ""
        wants_masks = preferences.masks or contents.info._capture.profiling
        for role in ARRAYS[1:]:
            place = getattr(locations, f"{role}_at", None)
            if given := getattr(locations, role, None):
                self._available[place := f"{role}="] = LazyArray.of(given.array)
            elif not place and (role != "masks" or wants_masks):
                place = self._usual(role, folder)
            if place:
                self._take(role, place)
        taken = {self._split(place)[0] for place in self.places.values()}
        if unused := [name for name in contents.unnamed if name not in taken]:
            self.notes.append(
                f"{path.name} has no header that says what {_listed(unused)} may be. Say so with "
                f"--plaintext-at {unused[0]}, --ciphertext-at, --key-at or --group-at."
            )

    def _upright(self, role: str, name: str, array: LazyArray) -> LazyArray:
        """With a row for each trace. The other arrays follow the traces where their shape tells."""
        if len(array.shape) != 2:
            return array
        is_turned = self._are_columns
        if role != "traces":
            count = self.arrays["traces"].shape[0]
            is_one_key = role == "key" and array.shape[1] == 1 and array.shape[0] != count
            is_turned = is_one_key or (
                array.shape[1] == count and (is_turned or array.shape[0] == 1)
            )
            is_turned &= not (role == "key" and array.shape[0] == 1)
        return spill.transposed(array, name, self._resources) if is_turned else array

    def _take(self, role: str, place: str) -> None:
        name, columns = self._split(place)
        array = self._whole(name)
        if fault := _fault(name, array, role):
            raise InputError(fault)
        if array.doubt:
            self.notes.append(f"In {self._path.name}, {array.doubt}")
        array = self._upright(role, name, array)
        if columns:
            if len(array.shape) != 2 or not columns.start < _stop(columns, array) <= array.shape[1]:
                raise InputError(f"{place} lies outside {name}, which is shaped {array.shape}.")
            if _stop(columns, array) - columns.start < array.shape[1]:
                array, self.crops[role] = array.columns(columns), columns.start
        self.arrays[role], self.places[role] = array, place

    def _is_in_file(self, name: str) -> bool:
        return name.lstrip("/") in self._available

    def _split(self, place: str) -> tuple[str, slice | None]:
        """An array's name, and the columns of it that are meant."""
        if self._is_in_file(place) or not (parts := _WITH_COLUMNS.fullmatch(place)):
            return place, None
        start, stop = int(parts[2] or 0), int(parts[3]) if parts[3] else None
        name, outer = self._split(parts[1])
        if outer is None:
            return name, slice(start, stop)
        stop = outer.stop if stop is None else outer.start + stop
        if outer.stop is not None and stop > outer.stop:
            raise InputError(f"{place} lies outside {parts[1]}.")
        return name, slice(outer.start + start, stop)

    def _whole(self, name: str) -> LazyArray:
        if self._is_in_file(name):
            return self._available[name.lstrip("/")]
        for link, array in self._available.items():
            if array.fault and name.lstrip("/").startswith(f"{link}/"):
                return array
        if not name.lower().endswith(side_files.SUFFIXES):
            raise InputError(f"it has no array '{name}'. {nearest(name, self._available)}")
        here, beside = Path(name), self._path.parent / name
        if here.exists() and beside.exists() and not here.samefile(beside):
            self.notes.append(
                f"{name} was taken from the working folder, and not from beside {self._path}. "
                f"For that one, write {beside}."
            )
        return side_files.open_array(here if here.exists() else beside, self._resources)

    def _candidates(self, role: str) -> list[str]:
        """The arrays that have one of the role's usual names, the likeliest first."""
        usual = USUAL_NAMES[role]
        ranks = {
            name: (usual.index(plain), name.count("/"), name)
            for name in self._available
            if (plain := plain_name(name)) in usual
        }
        # An array with links to it counts once.
        first_names: dict[int, str] = {}
        for name in sorted(ranks, key=ranks.__getitem__):
            first_names.setdefault(id(self._available[name]), name)
        return list(first_names.values())

    def _usual_traces(self) -> str:
        candidates = self._candidates("traces")
        if not candidates:
            faults = [array.fault for array in self._available.values() if array.fault]
            raise InputError(
                f"it has no array called traces. Name one with --traces-at. "
                f"It has: {', '.join(list(self._available)[:20]) or 'nothing'}."
                + (f" Of these, {faults[0]}" if faults else "")
            )
        # A count called `samples` is no rival. ASCAD keeps two sets; the attack set sorts first.
        arrays = self._available
        rivals = [name for name in candidates if len(arrays[name].shape) == 2 or arrays[name].fault]
        if self._preferences.profiling_set or self._preferences.masks:
            # Templates take each of the two sets for what it is.
            wanted = "profil" if self._preferences.profiling_set else "attack"
            rivals = [name for name in rivals if wanted in name.lower()] or rivals
        return self._first_of("traces", rivals or candidates[:1])

    def _usual(self, role: str, folder: str) -> str | None:
        candidates = self._candidates(role)
        inside = [name for name in candidates if not folder or name.startswith(f"{folder}/")]
        if candidates and not inside:
            self._note_outsiders(role, candidates, folder)
        usable = []
        for name in inside:
            array = self._available[name]
            doubt = array.doubt and array.doubt + _choose_with(role)
            if reason := _fault(name, array, role) or doubt or self._gap_of_its_own(name):
                self.notes.append(f"{self._path.name} was read without one array: {reason}")
            else:
                usable.append(name)
        return self._first_of(role, usable) if usable else None

    def _note_outsiders(self, role: str, names: list[str], folder: str) -> None:
        folders = {posixpath.dirname(name) for name in self._candidates("traces")}
        of_other_sets = tuple(f"{other}/" for other in folders)
        if strays := [name for name in names if not name.startswith(of_other_sets)]:
            self.notes.append(
                f"{self._path.name} has {_listed(strays)} outside the traces' group '{folder}', "
                f"so it was read without {role}.{_choose_with(role)}"
            )

    def _gap_of_its_own(self, name: str) -> str | None:
        """Where the traces have gaps too, leaving those rows out serves both."""
        traces = self.arrays["traces"]
        count = traces.shape[0] if self._valid_traces is None else self._valid_traces
        gap = None if traces.first_gap(0, count) else self._available[name].first_gap(0, count)
        return f"rows {gap.start}:{gap.stop} of '{name}' were never written." if gap else None

    def _first_of(self, role: str, names: list[str]) -> str:
        if names[1:]:
            self.notes.append(
                f"{self._path.name} has several arrays that could be its {role}. "
                f"'{names[0]}' was taken, and not {_listed(names[1:])}.{_choose_with(role)}"
            )
        return names[0]


def _stop(columns: slice, array: LazyArray) -> int:
    return array.shape[1] if columns.stop is None else columns.stop


def _fault(name: str, array: LazyArray, role: str) -> str | None:
    if array.fault or array.dtype.kind in ("biufSU" if role == "group" else "biuf"):
        return array.fault
    kinds = {"S": "text", "U": "text", "O": "text, or rows of uneven length"}
    held = kinds.get(array.dtype.kind, str(array.dtype))
    return f"'{name}' holds {held}. Save it as an array of real numbers."
