"""C3D: Intel, DEC and MIPS; integer and float; any length.

The libraries each refuse or silently empty some real files, and read frame by frame.
"""

import math
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from barehand.capture.readers.export import Export, check_size
from barehand.errors import InputError

BLOCK = 512
INTEL, DEC, MIPS = 84, 85, 86
TEXT, BYTE, INTEGER, FLOAT = -1, 1, 2, 4


def is_c3d(content: bytes) -> bool:
    return content[1:2] == b"P" and content[0] >= 1 and b"\0" in content[:BLOCK]


def read_c3d(path: Path, content: bytes) -> Export:
    try:
        return _read(path, content)
    except (ValueError, IndexError, OverflowError, TypeError) as error:
        raise InputError(path, "the C3D file is damaged or cut short", "Copy or export it again") from error


@dataclass(frozen=True)
class _Numbers:
    processor: int

    def integers(self, raw: bytes | memoryview, kind: str = "u2") -> np.ndarray:
        return np.frombuffer(raw, (">" if self.processor == MIPS else "<") + kind)

    def floats(self, raw: bytes | memoryview) -> np.ndarray:
        if self.processor != DEC:
            return self.integers(raw, "f4")
        # VAX floats are IEEE floats with their two words swapped, times four.
        return np.frombuffer(raw, "<u2").reshape(-1, 2)[:, ::-1].copy().view("<f4").ravel() / 4


def _read(path: Path, content: bytes) -> Export:
    start = (content[0] - 1) * BLOCK
    if content[start + 3] not in (INTEL, DEC, MIPS):
        raise ValueError("unknown processor")
    numbers = _Numbers(content[start + 3])
    points, analog, first, last, _, _, _, data_block = map(int, numbers.integers(content[2:18]))
    scale, _, rate_hz = map(float, numbers.floats(content[12:24]))
    parameters = _parameters(content[start + 4 : (data_block - 1) * BLOCK], numbers)
    rate_hz = rate_hz if rate_hz > 0 else parameters.get("POINT:RATE", [0])[0]
    if not points:
        return Export("C3D", [], np.empty((0, 0, 3)), rate_hz or None)

    data = memoryview(content)[(data_block - 1) * BLOCK :]
    frame_bytes = (4 * points + analog) * (4 if scale < 0 else 2)
    first, stated = _frame_range(first, last, parameters)
    held = len(data) // frame_bytes
    if first + held > 0xFFFF and (held - stated) * frame_bytes >= BLOCK:
        # The header's 16 bits ran out and no parameter says so. The data ends where its padding starts.
        padding = BLOCK - len(bytes(data[-BLOCK:]).rstrip(b"\0"))
        stated = math.ceil((len(data) - padding) / frame_bytes)
    frames = min(stated, held)
    if frames < 1:
        raise ValueError("no frames")
    check_size(path, frames, points)

    raw = data[: frames * frame_bytes]
    words = numbers.floats(raw) if scale < 0 else numbers.integers(raw, "i2")
    samples = words.reshape(frames, -1)[:, : 4 * points].reshape(frames, points, 4)
    positions = samples[..., :3].astype(float)
    if scale > 0:
        positions *= scale
    positions[samples[..., 3] < 0] = np.nan

    keys = takewhile(parameters.__contains__, (f"POINT:LABELS{n if n > 1 else ''}" for n in count(1)))
    names = [str(name) for key in keys for name in parameters[key]] + [""] * points
    return Export(
        "C3D",
        names[:points],
        positions,
        rate_hz=float(f"{rate_hz:.6g}") if rate_hz > 0 else None,
        units="".join(map(str, parameters.get("POINT:UNITS", [])[:1])) or None,
        first_frame=first,
        stated_frames=stated,
    )


def _frame_range(first: int, last: int, parameters: dict[str, list]) -> tuple[int, int]:
    """The first frame's number, and how many there are. Vendors pass 65,535 in different ways."""
    fields = [parameters.get(f"TRIAL:ACTUAL_{end}_FIELD", []) for end in ("START", "END")]
    if all(len(field) == 2 for field in fields):
        long_first, long_last = (int(low) + (int(high) << 16) for low, high in fields)
        if long_last >= 0xFFFF:
            return long_first, long_last - long_first + 1
    counts = [int(n) for key in ("POINT:LONG_FRAMES", "POINT:FRAMES") for n in parameters.get(key, [])[:1]]
    return first, max([last - first + 1, *(n for n in counts if first + n > 0xFFFF)])


def _parameters(section: bytes, numbers: _Numbers) -> dict[str, list]:
    """Every `GROUP:NAME`, as a flat list of numbers or of strings."""
    groups: dict[int, str] = {}
    found: list[tuple[int, str, list]] = []
    at = 0
    while at + 4 <= len(section):
        length, group = map(int, np.frombuffer(section, np.int8, 2, at))
        link = at + 2 + abs(length)  # a negative length marks a locked entry
        if not length or link + 4 > len(section):
            break
        name = section[at + 2 : link].decode("latin-1").upper()
        if group < 0:
            groups[-group] = name
        else:
            found.append((group, name, _value(section[link + 2 :], numbers)))
        if not (step := int(numbers.integers(section[link : link + 2])[0])):
            break
        at = link + step
    return {f"{groups.get(group)}:{name}": value for group, name, value in found}


def _value(entry: bytes, numbers: _Numbers) -> list:
    kind, rank = int.from_bytes(entry[:1], signed=True), entry[1]
    shape = entry[2 : 2 + rank]
    raw = entry[2 + rank :][: abs(kind) * math.prod(shape)]
    if kind == TEXT:
        width = max(1, shape[0] if shape else 1)
        return [
            raw[at : at + width].decode(errors="replace").strip(" \0") for at in range(0, len(raw), width)
        ]
    if kind not in (INTEGER, FLOAT) or len(raw) % kind:
        return list(raw) if kind == BYTE else []
    return (numbers.floats(raw) if kind == FLOAT else numbers.integers(raw)).tolist()
