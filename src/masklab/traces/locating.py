"""Which of a file's arrays are the traces, the plaintexts and so on: by options, or by name."""

import posixpath
import re
from contextlib import ExitStack
from pathlib import Path

from pydantic import Field

from masklab.errors import InputError, nearest
from masklab.traces.base import ARRAYS
from masklab.traces.formats import npy
from masklab.traces.formats.base import Contents, LazyArray
from masklab.validation import Options

#: In lower case, without underscores or colons, and without a plural s.
USUAL_NAMES = {
    "traces": ("trace", "sample", "wave"),
    "plaintext": ("plaintext", "textin", "input", "plain", "pt"),
    "ciphertext": ("ciphertext", "textout", "output", "cipher", "ct"),
    "key": ("key", "keylist"),
    "nonce": ("nonce",),
    "ad": ("ad",),
    "masks": ("mask",),
    "group": ("group", "tvlasetindex"),
    "timestamp": ("timestamp",),
}
_WHERE = "An array's name, a .npy file, or either with columns as in data[0:16]."
_WITH_COLUMNS = re.compile(r"(.+)\[\s*(\d{0,18})\s*:\s*(\d{0,18})\s*\]")


class Locations(Options):
    traces_at: str | None = Field(None, description=f"Where the traces lie. {_WHERE}")
    plaintext_at: str | None = Field(None, description="Where the plaintexts lie.")
    ciphertext_at: str | None = Field(None, description="Where the ciphertexts lie.")
    key_at: str | None = Field(None, description="Where the key lies.")
    group_at: str | None = Field(None, description="Where the group labels, 0 and 1, lie.")


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:5]) + (", ..." if names[5:] else "")


def _choose_with(role: str) -> str:
    return f" Choose with --{role}-at." if f"{role}_at" in Locations.model_fields else ""


class Locator:
    """Finds an array for each role, and notes whatever it passed over."""

    def __init__(
        self, path: Path, contents: Contents, locations: Locations, resources: ExitStack
    ) -> None:
        self._path, self._available, self._resources = path, contents.arrays, resources
        self._valid_traces = contents.valid_traces
        self.notes: list[str] = []
        #: Each role's array, and the name that it has for the user.
        self.arrays: dict[str, LazyArray] = {}
        self.places: dict[str, str] = {}
        #: The first column that a role takes of its array, where it does not take all.
        self.crops: dict[str, int] = {}

        traces_at = locations.traces_at or contents.traces_at or self._usual_traces()
        self._take("traces", traces_at)
        whole, _ = self._split(traces_at)
        folder = posixpath.dirname(whole.lstrip("/")) if self._is_in_file(whole) else ""
        for role in ARRAYS[1:]:
            if role == "masks" and not contents.info._capture.profiling:
                continue  # other tools mean other things by masks
            if place := getattr(locations, f"{role}_at", None) or self._usual(role, folder):
                self._take(role, place)

    def _take(self, role: str, place: str) -> None:
        name, columns = self._split(place)
        array = self._whole(name)
        if fault := _fault(name, array):
            raise InputError(fault)
        if array.doubt:
            self.notes.append(f"In {self._path.name}, {array.doubt}")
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
        if not name.lower().endswith(".npy"):
            raise InputError(f"it has no array '{name}'. {nearest(name, self._available)}")
        here, beside = Path(name), self._path.parent / name
        if here.exists() and beside.exists() and not here.samefile(beside):
            self.notes.append(
                f"{name} was taken from the working folder, and not from beside {self._path}. "
                f"For that one, write {beside}."
            )
        return npy.open_array(here if here.exists() else beside, self._resources)

    def _candidates(self, role: str) -> list[str]:
        """The arrays that have one of the role's usual names, the likeliest first."""
        usual = USUAL_NAMES[role]
        ranks = {
            name: (usual.index(plain), name.count("/"), name)
            for name in self._available
            if (plain := re.sub("[_:]", "", posixpath.basename(name).lower()).removesuffix("s"))
            in usual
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
            if reason := _fault(name, array) or doubt or self._gap_of_its_own(name):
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


def _fault(name: str, array: LazyArray) -> str | None:
    if array.fault or array.dtype.kind in "biuf":
        return array.fault
    kinds = {"S": "text", "U": "text", "O": "text, or rows of uneven length"}
    held = kinds.get(array.dtype.kind, str(array.dtype))
    return f"'{name}' holds {held}. Save it as an array of real numbers."
