"""Whose code computes the statistics."""

from typing import Annotated

from pydantic import Field

from masklab.validation import Options, one_of


class EngineOptions(Options):
    engine: Annotated[str, one_of("masklab", "lascar")] = Field(
        "masklab", description="Whose code computes the statistics: masklab or lascar."
    )
