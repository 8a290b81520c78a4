"""Units of length, as files and people spell them."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0}


def unit_symbol(spelt: object) -> str:
    """`Millimeters` and `MM` are `mm`. An unknown unit comes back in lower case."""
    word = str(spelt).strip().lower().removesuffix("s").replace("metre", "m").replace("meter", "m")
    return word.replace("milli", "m").replace("centi", "c")


Units = Annotated[Literal["mm", "cm", "m"], BeforeValidator(unit_symbol)]
