"""Choose a finger for every note of one hand, and let go of each key in time to reach the next."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from barehand.studio.music import Stroke, chords
from barehand_models.geometry.keyboard import IS_BLACK, KEY_CENTRES_MM

TIP_OFFSETS_MM = np.array([-52.0, -22.0, 0.0, 21.0, 43.0])  # of a resting right hand, from its middle
ATTACK_S = RELEASE_S = 0.03  # a key's way down before its note, and up after it
_SHORTEST_S = 0.04
_TOP_SPEED_MM_S = 1100
# How far apart two fingers can hold keys in a hand of average size, lower finger by higher finger.
_SPANS_MM = np.array(
    [[0, 120, 142, 155, 170], [0, 0, 55, 80, 118], [0, 0, 0, 48, 84], [0, 0, 0, 0, 52], [0, 0, 0, 0, 0]]
)
_THUMB_UNDER_MM = np.array([0, 36, 36, 26, -1])  # how far past each finger the thumb can pass


def finger(strokes: Sequence[Stroke], mirror: float, size: float) -> list[list[Stroke]]:
    """The chords that one hand plays. Notes beyond its stretch or its speed are left out.

    `mirror` is -1 for a left hand, whose keyboard is a right hand's reversed. An average hand has `size` 1.
    """
    hand = _Hand(KEY_CENTRES_MM * mirror, size)
    options = hand.playable(chords(strokes))
    if not options:
        return []
    # The cheapest way through all the chords' fingerings, by Viterbi's algorithm.
    paths = [(hand.strain(chord), [chord]) for chord in options[0]]
    for choices in options[1:]:
        steps = [[cost + hand.effort(path[-1], chord) for cost, path in paths] for chord in choices]
        paths = [
            (min(costs) + hand.strain(chord), [*paths[int(np.argmin(costs))][1], chord])
            for chord, costs in zip(choices, steps, strict=True)
        ]
    played = min(paths)[1]
    return [
        [hand.released(stroke, played[index + 1 :]) for stroke in chord] for index, chord in enumerate(played)
    ]


def middle_mm(chord: Sequence[Stroke], keys_mm: np.ndarray) -> float:
    """Where the middle of the hand is when it plays this."""
    wishes = [keys_mm[stroke.key] - TIP_OFFSETS_MM[stroke.finger] for stroke in chord]
    return (min(wishes) + max(wishes)) / 2


class _Hand:
    def __init__(self, keys_mm: np.ndarray, size: float) -> None:
        self.keys_mm, self.spans_mm = keys_mm, _SPANS_MM * size

    def playable(self, wanted: list[list[Stroke]]) -> list[list[list[Stroke]]]:
        """For each chord that can be reached in time, the ways of fingering it."""
        options: list[list[list[Stroke]]] = []
        for chord in wanted:
            chord = sorted(chord, key=lambda stroke: self.keys_mm[stroke.key])[-5:]
            while not (ways := self._ways(chord)):
                chord = chord[1:]  # the outer voice matters most
            if options:
                last = options[-1][0]
                leap = abs(
                    np.mean([self.keys_mm[s.key] for s in chord])
                    - np.mean([self.keys_mm[s.key] for s in last])
                )
                pause = min(s.start_s for s in chord) - max(s.start_s for s in last)
                if pause < 0.075 + max(leap - (90 if len(chord + last) == 2 else 0), 0) / _TOP_SPEED_MM_S:
                    continue
            options.append(ways)
        return options

    def _ways(self, chord: list[Stroke]) -> list[list[Stroke]]:
        ways = [
            [stroke._replace(finger=digit) for stroke, digit in zip(chord, fingers, strict=True)]
            for fingers in combinations(range(5), len(chord))
        ]
        return [way for way in ways if all(self._together(*pair) for pair in combinations(way, 2))]

    def _apart_mm(self, first: Stroke, second: Stroke) -> tuple[int, int, float]:
        low, high = (first, second) if first.finger < second.finger else (second, first)
        return low.finger, high.finger, self.keys_mm[high.key] - self.keys_mm[low.key]

    def _together(self, first: Stroke, second: Stroke) -> bool:
        low, high, apart = self._apart_mm(first, second)
        return 0 < apart <= self.spans_mm[low, high]

    def _passing(self, first: Stroke, second: Stroke) -> bool:
        low, high, apart = self._apart_mm(first, second)
        return low == 0 and 0 < -apart <= _THUMB_UNDER_MM[high]

    def strain(self, chord: list[Stroke]) -> float:
        middle = middle_mm(chord, self.keys_mm)
        return sum(
            abs(self.keys_mm[s.key] - TIP_OFFSETS_MM[s.finger] - middle) * (0.1 if s.finger == 0 else 0.4)
            + IS_BLACK[s.key] * (30, 0, 0, 0, 10)[s.finger]
            + (0, 0, 0, 3, 3)[s.finger]
            for s in chord
        )

    def effort(self, before: list[Stroke], after: list[Stroke]) -> float:
        shift = abs(middle_mm(after, self.keys_mm) - middle_mm(before, self.keys_mm))
        haste = 2 * max(shift - 0.5 * _TOP_SPEED_MM_S * (after[0].start_s - before[0].start_s), 0)
        return haste + self._awkwardness(before, after, shift)

    def _awkwardness(self, before: list[Stroke], after: list[Stroke], shift: float) -> float:
        if len(before) > 1 or len(after) > 1:
            return 0.5 * shift
        (first,), (second,) = before, after
        if first.key == second.key or self._together(first, second):
            return 0.8 * shift
        if self._passing(first, second):
            return 0.3 * shift + 12 * (1 in (first.finger, second.finger))
        return 0.6 * shift + (110 if first.finger != second.finger else 80)

    def released(self, stroke: Stroke, later: list[list[Stroke]]) -> Stroke:
        end_s = max(stroke.end_s, stroke.start_s + _SHORTEST_S)
        for chord in later:
            if chord[0].start_s > end_s + 1:
                break
            shift = abs(middle_mm(chord, self.keys_mm) - middle_mm([stroke], self.keys_mm))
            for other in chord:
                if self._passing(stroke, other):
                    end_s = min(end_s, other.start_s - ATTACK_S)
                elif not self._together(stroke, other):
                    end_s = min(end_s, other.start_s - ATTACK_S - RELEASE_S - 1.5 * shift / _TOP_SPEED_MM_S)
        return stroke._replace(end_s=max(end_s, stroke.start_s + 0.01))
