"""A key sensor's CSV: `time_s`, then a column of depths in millimetres for each key."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

from barehand.capture.piano_frame import key_of
from barehand.capture.readers.export import read_bytes
from barehand.capture.readers.sheet import Sheet
from barehand.capture.resample import interpolate
from barehand.errors import InputError
from barehand_models.geometry.keyboard import KEY_COUNT, KEY_TRAVEL_MM

LONGEST_STEP_S = 0.1  # rows further apart have a gap between them


@dataclass(frozen=True)
class KeyDepths:
    times_s: Float[np.ndarray, " rows"]
    depths_mm: Float[np.ndarray, "rows 88"]  # NaN for a key with no sensor
    notes: tuple[str, ...] = ()

    def at(self, times_s: Float[np.ndarray, " frames"]) -> Float[np.ndarray, "frames 88"]:
        rows = np.interp(times_s, self.times_s, np.arange(len(self.times_s)), left=-1, right=-1)
        in_gap = (
            self.times_s[np.ceil(rows).astype(int)] - self.times_s[rows.astype(int)] > LONGEST_STEP_S * 1.01
        )
        return interpolate(self.depths_mm, np.where(in_gap, -1, rows))


def is_key_depth(path: Path) -> bool:
    """Whether a line near the top starts with `time_s`, and names no marker's X."""
    with suppress(OSError), path.open("rb") as file:
        header = re.search(rb"(?:^|[\r\n])\W*time[_ ]s\b[^\r\n]*", file.read(4096), re.IGNORECASE)
        return bool(header and b"x" not in header[0].lower())
    return False


def read_key_depths(path: Path) -> KeyDepths:
    sheet = Sheet(path, read_bytes(path))
    layout = "Write `time_s`, then a column for each key, named by MIDI note number (21 to 108)"
    if (top := sheet.find("time[_ ]s")) is None:
        raise InputError(path, "no line starts with `time_s`", layout)
    heads = sheet.cells(top)
    keys = {column: key_of(head) for column, head in enumerate(heads) if column and head}
    if unknown := [heads[column] for column, key in keys.items() if key is None]:
        raise sheet.fault(top, f"names `{unknown[0]}`, which is no piano key", layout)
    if not keys or len(set(keys.values())) < len(keys):
        raise sheet.fault(top, "names no key, or one key twice", layout)

    rows = range(top + 1, len(sheet.lines))
    values = sheet.numbers(rows, [0, *keys], len(heads))
    if len(wrong := np.flatnonzero(~(np.diff(values[:, 0], prepend=-np.inf) > 0))):
        raise sheet.fault(
            rows[wrong[0]], "has no time, or is not after the line before", "Put the rows in order"
        )
    if len(values) > 1 and (step := np.median(np.diff(values[:, 0]))) > LONGEST_STEP_S * 1.01:
        raise InputError(
            path, f"the rows are {step:g} s apart, too slow for a key", "Write `time_s` in seconds"
        )
    low, high = np.nanmin(values[:, 1:], initial=0), np.nanmax(values[:, 1:], initial=0)
    if low < -KEY_TRAVEL_MM / 3 or high > 2 * KEY_TRAVEL_MM or 0 < high <= 1:
        cause = f"the depths run from {low:g} to {high:g}, and a key sinks about {KEY_TRAVEL_MM:g} mm"
        raise InputError(path, cause, "Write millimetres below the key's rest position")
    depths_mm = np.full((len(values), KEY_COUNT), np.nan, np.float32)
    depths_mm[:, np.array(list(keys.values()))] = values[:, 1:]
    return KeyDepths(values[:, 0], depths_mm, tuple(sheet.notes))
