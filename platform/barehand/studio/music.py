"""What a pianist is asked to play: generated exercises, or a passage divided between the hands."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from barehand_models.geometry.keyboard import KEY_COUNT, LOWEST_NOTE
from barehand_models.geometry.skeleton import SIDES, Side

LEAD_IN_S = 0.15
_TOGETHER_S = 0.035  # notes that start this close together are one chord
_MIDDLE_C = 60 - LOWEST_NOTE
_MODES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 11), (0, 2, 3, 5, 7, 8, 10))
_VOICINGS = (
    (0, 2, 4),
    (0, 2, 5),
    (0, 3, 5),
    (0, 7),
    (0, 2, 4, 7),
    (0, 4),
    (0, 5),
    (0, 2),
    (0, 2, 4, 6),
    (0, 4, 7),
)
_HALF_RANGE = 9  # scale steps that each hand may roam


class Stroke(NamedTuple):
    start_s: float
    end_s: float
    key: int  # 0 is A0
    velocity: int
    finger: int = -1  # 0 is the thumb; -1 until it is chosen


Score = dict[Side, list[Stroke]]


def chords(strokes: Sequence[Stroke]) -> list[list[Stroke]]:
    """Strokes that start together, each group from its lowest key to its highest."""
    groups: list[dict[int, Stroke]] = []
    began = -np.inf
    for stroke in sorted(strokes):
        if stroke.start_s - began > _TOGETHER_S:
            groups.append({})
            began = stroke.start_s
        groups[-1].setdefault(stroke.key, stroke)
    return [[group[key] for key in sorted(group)] for group in groups]


def divide(strokes: Sequence[Stroke]) -> Score:
    """Cut each chord in two, so that neither hand stretches too far or strays far from where it was."""
    score: Score = {side: [] for side in SIDES}
    places = np.percentile([stroke.key for stroke in strokes], (20, 80)) + np.array([-2, 2])

    def effort(part: list[Stroke], place: float) -> float:
        stretch = part[-1].key - part[0].key if part else 0
        return sum(abs(stroke.key - place) for stroke in part) + 20 * max(stretch - 12, 0)

    for chord in chords(strokes):
        cuts = [(chord[:cut], chord[cut:]) for cut in range(len(chord) + 1)]
        for hand, part in enumerate(min(cuts, key=lambda parts: sum(map(effort, parts, places)))):
            score[SIDES[hand]] += part
            if part:
                places[hand] += 0.4 * (np.mean([stroke.key for stroke in part]) - places[hand])
    return score


def improvise(rng: np.random.Generator, seconds: float, crossing: bool) -> Score:
    """Scales, arpeggios, trills and chords in one key. If `crossing`, the left hand visits the treble."""
    mode = _MODES[rng.integers(len(_MODES))]
    tonic = _MIDDLE_C + int(rng.integers(-6, 6))
    beat_s, loudness = rng.uniform(0.13, 0.24), rng.uniform(45, 95)
    visit_s = np.array([0.35, 0.65]) * seconds if crossing else np.array([np.inf, np.inf])
    score: Score = {}
    for side, lowest in zip(SIDES, (-_HALF_RANGE - 3, 2), strict=True):
        strokes, now = [], LEAD_IN_S
        for steps, beats, held in _figures(rng, 4 if crossing and side == "right" else _HALF_RANGE):
            if now > seconds:
                break
            base = lowest
            if side == "left" and visit_s[0] - 0.45 < now < visit_s[1] + 0.45:
                base, steps = 10, tuple(step % 3 for step in steps[:1] if visit_s[0] < now < visit_s[1])
            for octave, degree in (divmod(base + step, 7) for step in steps):
                start_s = now + rng.uniform(0, 0.012)
                key, velocity = tonic + 12 * octave + mode[degree], int(loudness + rng.uniform(-18, 18))
                strokes.append(
                    Stroke(start_s, start_s + beats * beat_s * held, min(key, KEY_COUNT - 1), velocity)
                )
            now += beats * beat_s
        score[side] = strokes
    return score


def _figures(rng: np.random.Generator, top: int) -> Iterator[tuple[tuple[int, ...], int, float]]:
    """Endless (scale steps struck together, beats until the next, share of that time held)."""
    step = int(rng.integers(top + 1))
    for figure in count():
        way, held = (1 if step < top / 2 else -1), rng.choice([0.5, 0.9, 1.0])
        kind = rng.choice(["scale", "arpeggio", "chords", "trill", "tune"], p=(0.28, 0.2, 0.27, 0.08, 0.17))
        if kind == "chords":
            for _ in range(rng.integers(2, 4)):
                voicing = _VOICINGS[rng.integers(len(_VOICINGS))]
                step = int(np.clip(step + rng.integers(-3, 3), 0, max(top - voicing[-1], 0)))
                yield tuple(step + above for above in voicing if above <= top), int(rng.integers(2, 4)), 0.75
            continue
        moves = {
            "scale": [way] * 9,
            "arpeggio": [way * leap for leap in (2, 2, 3, 2, -2, -3, -2)],
            "trill": [way, -way] * 3,
            "tune": rng.choice([-4, -2, -1, 1, 2, 4], 6).tolist(),
        }[kind]
        for move in moves:
            if 0 <= step + move <= top:
                step += move
                yield (step,), int(rng.integers(1, 3)) if kind == "tune" else 1, held
        if figure and rng.random() < 0.25:
            yield (), int(rng.integers(2, 5)), 0
