"""Marker sets: a lab's own marker names, mapped to places on the hand."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from barehand.errors import InputError
from barehand.project.settings import Settings, load_yaml, parse
from barehand_models.geometry.skeleton import FINGERS, SIDES, Side

SHIPPED = Path(__file__).with_name("marker_sets")
PALM = -1
NAIL = 3


class Place(NamedTuple):
    name: str
    finger: int  # an index into FINGERS, or PALM
    along: float  # bones from the finger's base joint: 1 is on the next joint, 1.5 half a bone further


def _finger_places(finger: int) -> list[Place]:
    parts = (
        ("mcp", "proximal", "pip", "middle", "dip")
        if finger
        else ("cmc", "metacarpal", "mcp", "proximal", "ip")
    )
    along = {part: index / 2 for index, part in enumerate(parts)} | {"nail": NAIL}
    return [Place(f"{FINGERS[finger]}_{part}", finger, bones) for part, bones in along.items()]


# `hand` is anywhere on the back of the hand, and the only place that several markers may share.
_PALM_PLACES = ("wrist_radial", "wrist_ulnar", "wrist_back", "hand_radial", "hand_ulnar", "hand")
PLACES = {name: Place(name, PALM, 0) for name in _PALM_PLACES} | {
    place.name: place for finger in range(len(FINGERS)) for place in _finger_places(finger)
}


class SetMarker(NamedTuple):
    name: str
    side: Side
    place: Place


@dataclass(frozen=True)
class MarkerSet:
    name: str
    diameter_mm: float
    markers: tuple[SetMarker, ...]

    def find(self, names: Sequence[str], where: str) -> dict[SetMarker, int]:
        """The index in `names` of each of the set's markers that is there, however it was exported."""
        spelt = [_plain(name) for name in names]
        # Exporters put the subject's name first: `Anna:L_thumb_1`, or `Anna_L_thumb_1` in Motive's C3D.
        for prefix in ("(.*:)?", ".*_"):
            found = {}
            for marker in self.markers:
                pattern = re.compile(prefix + re.escape(_plain(marker.name)))
                matches = [index for index, name in enumerate(spelt) if pattern.fullmatch(name)]
                if len(matches) > 1:
                    cause = f"`{names[matches[0]]}` and `{names[matches[1]]}` could both be `{marker.name}`"
                    raise InputError(where, cause, "Export one subject, or give full names in the marker set")
                if matches:
                    found[marker] = matches[0]
            if found:
                return found
        raise InputError(
            where,
            f"no marker is named as in the set {self.name} (`{self.markers[0].name}`, ...); "
            f"the names here start with {', '.join(f'`{name}`' for name in names[:3])}",
            "Label the markers in at least one frame, or describe these names in a marker set of your own",
        )


class _SetFile(Settings):
    diameter_mm: float = Field(ge=1, le=25)
    left: dict[str, str] = Field({})
    right: dict[str, str] = Field({})
    both: dict[str, str] = Field({})  # `<side>` in these names stands for L or R


def load_marker_set(name_or_path: str | Path) -> MarkerSet:
    """A shipped set by its name, or a lab's own YAML file."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}
    path = shipped.get(str(name_or_path).lower(), Path(name_or_path))
    if not path.is_file():
        remedy = f"Use {' or '.join(shipped)}, or the path of your own .yaml file"
        raise InputError(name_or_path, "there is no such marker set", remedy)
    content = parse(_SetFile, load_yaml(path), path)
    markers = [
        SetMarker(name.replace("<side>", side[0].upper()), side, _place(place, path))
        for side in SIDES
        for name, place in [*content.both.items(), *getattr(content, side).items()]
    ]
    if not markers:
        raise InputError(path, "the set has no markers", "List `name: place` under `left`, `right` or `both`")
    _refuse_repeats(markers, path)
    return MarkerSet(path.stem, content.diameter_mm, tuple(markers))


def _place(name: str, path: Path) -> Place:
    spelt = _plain(name).replace("_tip", "_nail").replace("pinky", "little")
    if spelt not in PLACES:
        nearest = difflib.get_close_matches(spelt, PLACES, n=1, cutoff=0)[0]
        raise InputError(path, f"`{name}` is not a place on the hand", f"The nearest is `{nearest}`")
    return PLACES[spelt]


def _refuse_repeats(markers: list[SetMarker], path: Path) -> None:
    for index, marker in enumerate(markers):
        for other in markers[:index]:
            if _plain(other.name) == _plain(marker.name):
                remedy = "Name each marker once; under `both`, write `<side>` where the name has L or R"
                raise InputError(path, f"`{marker.name}` is listed twice", remedy)
            if (other.side, other.place) == (marker.side, marker.place) and marker.place.name != "hand":
                cause = f"`{other.name}` and `{marker.name}` are both at `{marker.place.name}`"
                raise InputError(path, cause, "Give each marker a place of its own")


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", re.sub(r"\s*:\s*", ":", name.strip().casefold()))
