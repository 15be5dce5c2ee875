"""One pass over a run: it gives each instruction at which values meet its remedy."""

from masklab.flow.meetings import Meeting, Meetings, Step
from masklab.hardening.instructions import NAMES, SP
from masklab.hardening.remedies import SLOT, Edit, Holder, Site, holder
from masklab.hardening.statements import Source, Statement
from masklab.hardening.surroundings import FREE_AT_RETURN, Ahead, contents


class Pass:
    def __init__(
        self, sources: list[Source], statements: dict[int, Statement], meetings: Meetings
    ) -> None:
        """`statements` are by their addresses in the build that `meetings` is of."""
        self._sources, self._statements, self._meetings = sources, statements, meetings
        self._steps = meetings.steps()
        self._known = contents(self._steps, statements)
        self._places = {
            s: (source, at) for source in sources for at, s in enumerate(source.statements)
        }
        self._blocks = {s: b for source in sources for s, b in source.blocks_of_if_then().items()}
        self._edits: dict[Statement, Edit] = {}
        self._replaced: dict[Statement, list[Statement]] = {}
        self._dissolved: list[list[Statement]] = []

    def _name(self, node: int) -> str:
        origin, share = self._meetings.origin(node), self._meetings.share_of(node)
        if isinstance(origin, str):
            return origin
        if statement := self._statements.get(origin):
            name = statement.instruction.name if statement.instruction else "result"
            return f"the {name} of {statement.origin[0].rpartition('/')[2]}:{statement.origin[1]}"
        return "an input" if share is None else f"share {share} of an input"

    def _why(self, met: list[Meeting]) -> dict[Holder, str]:
        return {
            holder(each): f"keeps {self._name(each.word)} from {self._name(each.other)} in "
            + (
                f"register {NAMES[each.register]}"
                if 0 <= each.register < len(NAMES)
                else each.component
            )
            for each in met
        }

    def _plan(
        self,
        statement: Statement,
        step: Step,
        met: list[Meeting],
        is_slot_public: bool,
        follows_access: bool,
    ) -> None:
        if block := self._blocks.get(statement):
            if block not in self._dissolved:
                self._dissolved.append(block)
            return
        site = Site(
            statement,
            step,
            met,
            self._why(met),
            Ahead(*self._places[statement], self._blocks),
            self._known,
        )
        edit = site.remedy(self._meetings, is_slot_public, follows_access)
        if edit and not edit.replaced.keys() & self._replaced.keys():
            self._edits[statement] = edit
            self._replaced |= edit.replaced

    def _before_leaving(self, statement: Statement, step: Step, met: list[Meeting]) -> None:
        """What the code leaves in the core meets in its caller, or in a library that it calls."""
        instruction = statement.instruction
        if not (instruction and instruction.jumps) or statement in self._replaced:
            return
        dead = {0, 1, 2, 3} if statement.text.endswith(" rng_word") else set()
        if instruction.returns:  # r1 may be half of the result, so it is the last resort
            dead = FREE_AT_RETURN | ({1} if "clear" in statement.tried else set())
            dead -= {*instruction.named}
        left = sorted(self._known[statement].soiled & dead)
        if not left or statement.tried.count("leave") > 1 or statement in self._blocks:
            self._plan(statement, step, met, is_slot_public=False, follows_access=False)
            return
        statement.tried.append("leave")
        comment = next(iter(self._why(met).values()))
        cleared = [
            statement.like("add.w", f"{NAMES[each]}, sp, #0", comment, True) for each in left
        ]
        self._replaced[statement] = [*cleared, statement]

    def run(self) -> bool:
        """Whether it has changed anything."""
        cleared, is_slot_public, follows_access, latest = set[Holder](), False, False, None
        for step in self._steps:
            statement = self._statements.get(step.address)
            instruction = statement.instruction if statement else None
            uses_slot = bool(statement and statement.is_added and statement.text.endswith(SLOT))
            met = [each for each in step.meetings if holder(each) not in cleared]
            if statement and statement not in self._replaced:
                if uses_slot and statement.text.startswith("ldr") and not is_slot_public:
                    store = statement.like("str", f"sp, {SLOT}", statement.comment)
                    self._replaced[statement], is_slot_public = [store, statement], True
                elif met:
                    self._plan(statement, step, met, is_slot_public, follows_access)
            elif met and latest and not statement:
                self._before_leaving(latest, step, met)
            if statement and (edit := self._edits.get(statement)):
                cleared |= edit.cleared
                is_slot_public |= edit.writes_slot
            cleared -= {
                "memory",
                *step.soiled,
                *(each for each, is_share in step.written.items() if is_share),
            }
            if uses_slot and instruction and instruction.name == "str":
                is_slot_public = True
            elif not statement or (
                instruction and SP in instruction.changes and instruction.operands != "sp, sp, #0"
            ):
                is_slot_public = False
            follows_access, latest = (
                bool(instruction and instruction.accesses_memory),
                statement or latest,
            )
        for source in self._sources:
            source.statements = [
                new for old in source.statements for new in self._replaced.get(old, [old])
            ]
        for block in self._dissolved:
            self._places[block[0]][0].dissolve(block)
        return bool(self._replaced or self._dissolved)
