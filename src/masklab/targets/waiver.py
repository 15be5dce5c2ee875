"""A user's word that the leaks of a function or of a line are accepted."""

import re
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from masklab.errors import InputError
from masklab.validation import Options

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
LINES = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", re.ASCII)


class Waiver(Options):
    #: With all that it calls.
    function: Text | None = None
    #: As in "compare.c:12" or "compare.c:12-15".
    line: Text | None = None
    reason: Text = Field(description="Say why these leaks are accepted.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.function) == bool(self.line) or (self.line and not LINES.fullmatch(self.line)):
            raise InputError('Give either function = "name", or line = "file.c:12".')
        return self

    def __str__(self) -> str:
        return self.function or self.line or ""

    def covers_line(self, file: str, line: int) -> bool:
        """The waiver may leave out the file's folders."""
        if not (found := LINES.fullmatch(self.line or "")):
            return False
        name = found[1].replace("\\", "/").removeprefix("./")
        return f"/{file}".endswith(f"/{name}") and int(found[2]) <= line <= int(
            found[3] or found[2]
        )
