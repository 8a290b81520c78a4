"""An 88-key keyboard at true size, in the piano frame.

x points right, y up and z towards the player. The origin is on the front edge of the white keys' top,
between E4 and F4, so the keys lie at negative z. Key 0 is A0.
"""

import numpy as np

KEY_COUNT = 88
LOWEST_NOTE = 21
KEY_TRAVEL_MM = 10.0
WHITE_WIDTH_MM, WHITE_LENGTH_MM = 23.5, 150.0
BLACK_WIDTH_MM, BLACK_LENGTH_MM, BLACK_HEIGHT_MM = 13.0, 95.0, 12.0

NOTES = np.arange(LOWEST_NOTE, LOWEST_NOTE + KEY_COUNT)
# From the left edge of C, in white-key widths. Black keys sit off-centre, away from their group's middle.
_OCTAVE_CENTRES = np.array([0.5, 0.9, 1.5, 2.1, 2.5, 3.5, 3.85, 4.5, 5.0, 5.5, 6.15, 6.5])
IS_BLACK = np.isin(NOTES % 12, (1, 3, 6, 8, 10))
KEY_CENTRES_MM = ((NOTES // 12 - 5) * 7 + _OCTAVE_CENTRES[NOTES % 12] - 3) * WHITE_WIDTH_MM
