import numpy as np
import pytest

from barehand.evaluation.scores import Scores
from barehand.project.params import Promotion
from barehand.registry.gate import decide

LIMITS = Promotion(confidence=0.95, most_group_worsening=0.2)
BLOCKS = np.repeat(np.arange(20), 10)
BASE = np.random.default_rng(0).uniform(8, 12, 200)


def scores(errors, blocks=BLOCKS):
    return Scores(errors, np.full(200, 20.0), blocks, {"subject a": BLOCKS == 0, "subject b": BLOCKS > 0})


@pytest.mark.parametrize(
    ("challenger", "champion", "export", "promoted", "reason"),
    [
        (scores(BASE), None, 0, True, "beats the trivial"),
        (scores(3 * BASE), None, 0, False, "does not beat"),
        (scores(BASE - 1), scores(BASE), 0, True, "better in 100%"),
        (scores(BASE + 1), scores(BASE), 0, False, "better in only 0%"),
        (scores(BASE), scores(BASE), 0, False, "better in only 0%"),
        (scores(BASE + np.where(BLOCKS % 2, 1, -1.2)), scores(BASE), 0, False, "better in only"),
        (scores(BASE + np.where(BLOCKS == 0, 4, -3)), scores(BASE), 0, False, "much worse on subject a"),
        (scores(BASE - 1, BLOCKS % 4), scores(BASE), 0, False, "too little data"),
        (scores(BASE - 1), scores(BASE), 0.5, False, "export differs"),
        (scores(BASE - 1), None, np.nan, False, "export differs"),
    ],
)
def test_only_a_surely_better_model_is_promoted(challenger, champion, export, promoted, reason):
    decision = decide(challenger, champion, export, LIMITS)
    assert decision.promoted == promoted and reason in decision.reason
