"""Delimited text as vendors write it and as spreadsheets save it again."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float

from barehand.errors import InputError

HEADER_ROWS = 60
MISSING = ("", "nan", "NaN", "NAN", "Nan", "-nan", "NULL", "null", "Null", "NA", "N/A", "n/a", "#N/A", "None")
# Only separators, or a comment. A spreadsheet's `#N/A` and `#DIV/0!` are no comments.
_NO_DATA = re.compile(rb'[\s,;|"]*(?:$|#(?!N/A|[A-Z/0]+[!?]))')
_CELLS_AT_ONCE = 2_000_000


class Sheet:
    """Rows are counted without the empty ones; messages give the file's own line numbers."""

    def __init__(self, path: Path, content: bytes) -> None:
        if b"\0" in content[:1000]:
            raise InputError(path, "this is not UTF-8 text", "Export it again, or save it as CSV UTF-8")
        self.path, self.notes = path, list[str]()
        self.all_lines = content.replace(codecs.BOM_UTF8, b"").splitlines()
        self._ends_in_line = not content.endswith((b"\n", b"\r"))
        self.line_numbers = [
            number for number, line in enumerate(self.all_lines, 1) if not _NO_DATA.match(line)
        ]
        self.lines = [self.all_lines[number - 1] for number in self.line_numbers]
        # A comma comes last, since beside any other separator it is a decimal mark.
        top = self.lines[:HEADER_ROWS]
        self.separator = next(
            (s for s in "\t;|" if 2 * sum(s.encode() in line for line in top) > len(top)), ","
        )

    def cells(self, row: int) -> list[str]:
        if row >= len(self.lines):
            raise InputError(self.path, "the file ends inside its header", "Copy or export it again")
        text = self.lines[row].decode(errors="replace")
        try:
            cells = next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))
        except csv.Error as error:
            raise self.fault(row, f"is not a row of cells ({error})", "Export the file again") from error
        return [cell.strip() for cell in cells]

    def words(self, row: int) -> list[str]:
        return [cell.lower() for cell in self.cells(row)]

    def find(self, first_cell: str, start: int = 0, stop: int | None = HEADER_ROWS) -> int | None:
        """The first row that begins with this cell, in any letter case."""
        begins = re.compile(rf'[\s,;"]*(?:{first_cell})[ "]*(?:[\t,;|]|$)'.encode(), re.IGNORECASE)
        return next(
            (row for row in range(len(self.lines))[start:stop] if begins.match(self.lines[row])), None
        )

    def fault(self, row: int, cause: str, remedy: str) -> InputError:
        return InputError(self.path, f"line {self.line_numbers[row]} {cause}", remedy)

    def numbers(self, rows: range, columns: Sequence[int], width: int) -> Float[np.ndarray, "rows columns"]:
        """The chosen columns of a table `width` cells wide. An empty or absent cell is NaN."""
        if rows and rows.stop == len(self.lines) and self._ends_in_line and self._is_cut(rows, width):
            self.notes.append(f"the file is cut short in line {self.line_numbers[-1]}, which is left out")
            rows = rows[:-1]
        if not rows:
            raise InputError(self.path, "the file has a header and no data", "Copy or export it again")
        values = np.empty((len(rows), len(columns)))
        step = max(1, _CELLS_AT_ONCE // width)
        for start in range(0, len(rows), step):
            values[start : start + step] = self._parse(rows[start : start + step], columns, width)
        return values

    def _is_cut(self, rows: range, width: int) -> bool:
        """Whether the last row has fewer cells, or its last number fewer decimals, than any before it."""
        *before, last = (self.cells(row) for row in rows[-200:])
        if len(last) < min([width, *map(len, before)]):
            return True
        decimals = [len(re.sub(r"^[^.,]*", "", row[-1])) for row in (*before, last) if row[-1] not in MISSING]
        # Only a writer that pads with zeros gives every number its decimals.
        return (
            last[-1] not in MISSING
            and decimals[-1] < min(decimals[:-1], default=0)
            and any(row[-1].endswith("0") for row in before)
        )

    def _parse(self, rows: range, columns: Sequence[int], width: int) -> np.ndarray:
        separator = self.separator.encode()
        lines = [self.lines[row].rstrip(separator + b" ") for row in rows]
        for row, line in zip(rows, lines, strict=True):
            if line.count(separator) >= width and any(self.cells(row)[width:]):
                cause = f"has {len(self.cells(row))} cells, but the header describes {width}"
                raise self.fault(row, cause, "Export the file again, with a point as the decimal mark")
        body = b"\n".join(lines)
        try:
            table = pd.read_csv(
                io.BytesIO(separator.join(b"%d" % column for column in range(width)) + b"\n" + body),
                sep=self.separator,
                decimal="." if b"." in body or (self.separator == "," and b'"' not in body) else ",",
                usecols=columns,
                dtype=float,
                na_values=MISSING,
                skipinitialspace=True,
                index_col=False,
                low_memory=False,
            )
        except ValueError as error:
            raise self._first_non_number(rows, columns, commas=b"." not in body) from error
        return table[[str(column) for column in columns]].to_numpy()

    def _first_non_number(self, rows: range, columns: Sequence[int], *, commas: bool) -> InputError:
        remedy = (
            "Write plain numbers with one decimal mark and no thousands separator, and nothing below them"
        )
        for row in rows:
            cells = self.cells(row)
            for cell in (cells[column] for column in columns if column < len(cells)):
                plain = cell.replace(",", ".") if commas else cell
                if cell not in MISSING and not re.fullmatch(
                    r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?\d+)?", plain
                ):
                    return self.fault(row, f"holds {cell[:30]!r} where a number belongs", remedy)
        return self.fault(rows[0], "starts a table that is not all numbers", remedy)


def number(cell: str | None) -> float | None:
    """A positive number from a header, or None."""
    found = re.fullmatch(r"(\d+(?:[.,]\d*)?(?:e[-+]?\d\d?)?)\s*(?:hz|fps)?", (cell or "").lower())
    return (float(found[1].replace(",", ".")) or None) if found else None
