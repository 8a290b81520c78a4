"""MIDI files, as the notes that keys were held for."""

from pathlib import Path
from typing import NamedTuple

import mido
import numpy as np
from jaxtyping import Float

from barehand.errors import InputError
from barehand_models.geometry.keyboard import KEY_COUNT, KEY_TRAVEL_MM, LOWEST_NOTE

MIDI_SUFFIXES = (".mid", ".midi")
DRUM_CHANNEL = 9


class Note(NamedTuple):
    start_s: float
    end_s: float
    pitch: int
    velocity: int


def read_notes(path: Path) -> list[Note]:
    """Notes in the order they start. A note ends when its key rises, whatever the pedal does."""
    try:
        messages = list(mido.MidiFile(path, clip=True))
    except FileNotFoundError as error:
        raise InputError(path, "there is no such file", "Check the path") from error
    except Exception as error:  # mido raises a dozen types on damaged files
        cause = f"this is not a whole MIDI file ({str(error) or 'it ends early'})"
        raise InputError(path, cause, "Export it again as a standard MIDI file, type 0 or 1") from error

    notes, now = [], 0.0
    held: dict[tuple[int, int], list[tuple[float, int]]] = {}
    for message in messages:
        now += message.time
        if message.type not in ("note_on", "note_off") or message.channel == DRUM_CHANNEL:
            continue
        strikes = held.setdefault((message.channel, message.note), [])
        if message.type == "note_on" and message.velocity > 0:
            strikes.append((now, message.velocity))
        elif strikes:
            # Oldest first: scores often strike a key again just before they release it.
            start, velocity = strikes.pop(0)
            notes.append(Note(start, now, message.note, velocity))
    for (_, pitch), strikes in held.items():
        notes += [Note(start, now, pitch, velocity) for start, velocity in strikes]
    return sorted(notes)


def depths_of_notes(
    notes: list[Note], times_s: Float[np.ndarray, " frames"]
) -> Float[np.ndarray, "frames 88"]:
    """Full travel while a note is held and 0 otherwise, at rising `times_s`."""
    depths_mm = np.zeros((len(times_s), KEY_COUNT), np.float32)
    for note in notes:
        if 0 <= (key := note.pitch - LOWEST_NOTE) < KEY_COUNT:
            first, last = np.searchsorted(times_s, (note.start_s, note.end_s))
            depths_mm[first:last, key] = KEY_TRAVEL_MM
    return depths_mm
