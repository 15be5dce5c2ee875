"""Our harness around a user's sources, whose arguments the host has shared."""

from masklab.bench.entries.harness import REPLY_HEADER, HarnessEntry
from masklab.bench.entries.placed import PlacedEntry
from masklab.ciphers.base import Bytes
from masklab.options import BenchOptions
from masklab.toolchain import glue
from masklab.toolchain.elf import Elf


class HostSharedEntry(PlacedEntry, HarnessEntry):
    def __init__(self, elf: Elf, options: BenchOptions) -> None:
        super().__init__(elf, options, decrypt=False)
        self._place(options, elf.symbol(glue.ARENA).address)
        self.output_bytes = REPLY_HEADER + self.sharing.output_bytes

    @property
    def _shared_at(self) -> int:
        return self.elf.symbol("operation_run", is_code=True).address

    @property
    def _finished_at(self) -> int:
        return self.elf.symbol("cipher_after", is_code=True).address

    @property
    def _input_places(self) -> list[tuple[int, int]]:
        return self._extents(self._placement.inputs)

    @property
    def _output_places(self) -> list[tuple[int, int]]:
        status = self.elf.symbol("reply").address, REPLY_HEADER
        return [status, *self._extents(self._placement.outputs)]

    def decode(self, outputs: Bytes) -> Bytes:
        return self.sharing.join(super().decode(outputs))
