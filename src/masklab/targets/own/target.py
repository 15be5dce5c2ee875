"""A user's firmware as a target."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from masklab.chip import CHIPS, Chip
from masklab.ciphers.base import Bytes
from masklab.errors import InputError
from masklab.targets.base import Access, Prebuilt, Target
from masklab.targets.own.argument import INPUTS
from masklab.targets.own.cipher import OwnCipher
from masklab.targets.own.layout import Layout
from masklab.targets.own.shares import shares_of
from masklab.targets.own.target_file import TargetFile
from masklab.targets.rounds import Rounds
from masklab.targets.waiver import Waiver


class OwnTarget(Target):
    is_users_code = True
    has_markers = False
    has_model = False

    def __init__(self, name: str, layout: Layout | Mapping[str, Any]) -> None:
        """A trace file gives the layout as plain data, which is checked when first needed."""
        super().__init__(name)
        self._given = layout

    @cached_property
    def _layout(self) -> Layout:
        return self._given if isinstance(self._given, Layout) else Layout.parse(self._given)

    @property
    def cipher(self) -> OwnCipher:
        return OwnCipher(self.name, self._layout)

    def build_label(self, shares: int, gadget: str) -> str:
        return f"{self.cipher.label}-{shares}"

    def require_buildable(self, shares: int, *, profiling: bool, changes_code: bool) -> None:
        layout = self._layout
        if layout.fixed_shares not in (None, shares):
            raise InputError(
                f"{self.name} has {layout.fixed_shares} shares. Drop --shares, or write "
                'shares = "SHARES" in it.'
            )
        layout.require_fit(shares)
        if profiling:
            raise InputError("Profiling is for masklab's own ciphers. Drop it.")
        if changes_code and not layout.is_linked:
            raise InputError(f"{self.name} names an ELF, which is built. Drop cflags and gadget.")

    def idle_build_options(self, has_own_gadget: bool) -> Iterator[tuple[Iterable[str], str]]:
        if not has_own_gadget:
            yield ["gadget"], "on a target file"
        if not self._layout.is_linked and not self.has_known_shares:
            yield ["shares"], 'on an ELF with no argument of shares = "SHARES"'

    @property
    def prebuilt(self) -> Prebuilt | None:
        layout = self._layout
        if isinstance(layout, TargetFile) and (name := layout.elf or layout.hex):
            return Prebuilt(layout.path(name), is_hex=bool(layout.hex))
        return None

    @property
    def chip(self) -> Chip:
        return CHIPS[self._layout.chip]

    @property
    def has_known_shares(self) -> bool:
        return any(argument.shares != 1 for argument in self._layout.argument)

    @property
    def access(self) -> Access:
        if self._layout.is_linked:
            return Access.HARNESS
        return Access.CALL if self._layout.call else Access.SERIAL

    @property
    def cycle_limit(self) -> int:
        return self._layout.max_cycles

    def argument_bytes(self, shares: int) -> int:
        return sum(argument.size(shares) for argument in self._layout.argument)

    def of_equal_shares(self, role: str, drawn: Bytes, shares: int) -> Bytes:
        parts = (
            drawn[:, place]
            if argument.shares == 1
            else shares_of(argument, shares).of_equal(drawn[:, place])
            for argument, place in self._layout.stretches(role)
        )
        return np.hstack([drawn[:, :0], *parts])

    def require_plantable(self) -> None:
        for argument, _ in self._layout.secrets:
            if argument.share or (argument.shares != 1 and (argument.draw or argument.below)):
                raise argument.refusal(
                    "has share, draw or below, so equal shares would differ from independent ones "
                    "even in sound code. Use the plan fixed-vs-random"
                )

    @property
    def is_shared_by_host(self) -> bool:
        return not self._layout.is_shared_by_harness

    @property
    def needs_python(self) -> bool:
        return self._layout.needs_python

    @property
    def has_boolean_shares(self) -> bool:
        return all(argument.has_boolean_shares for argument, _ in self._layout.secrets)

    @property
    def takes_any_bytes(self) -> bool:
        inputs = (argument for argument in self._layout.argument if argument.role in INPUTS)
        return not any(argument.bound or argument.draw for argument in inputs)

    def public_bytes(self, role: str) -> list[int]:
        places = (place for argument, place in self._layout.stretches(role) if argument.public)
        return [byte for place in places for byte in range(place.start, place.stop)]

    @property
    def waivers(self) -> tuple[Waiver, ...]:
        return self._layout.waive

    @property
    def has_users_reference(self) -> bool:
        return self.cipher.can_encrypt

    @property
    def rounds(self) -> Rounds:
        raise InputError(f"{self.name} marks no rounds. Take one of masklab's own ciphers.")

    def ends_before_input(self, region: str) -> bool:
        return False
