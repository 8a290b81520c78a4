"""Great Expectations suites over tables of measures, with a cause and a remedy for each failure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from barehand.project.params import Checks


@dataclass(frozen=True)
class Check:
    title: str
    column: str
    low: float | None
    high: float | None
    cause: str  # formatted with the value
    remedy: str


def set_checks(limits: Checks) -> list[Check]:
    """For any table of hands, a take's too."""
    return [
        Check(
            "Joints inside the crop",
            "outside_share",
            0,
            limits.most_outside_share,
            "{:.0%} of its joints lie outside the crop or the picture",
            "Check that the labels belong to these images, and that the camera sees the hands",
        ),
    ]


def size_checks(limits: Checks) -> list[Check]:
    """For tables with 3D labels."""
    return [
        Check(
            "Plausible bone lengths",
            "hand_length_mm",
            *limits.hand_length_mm,
            "its hands measure {:.0f} mm from wrist to middle fingertip",
            "Check the units, and for a take the marker set",
        )
    ]


def take_checks(limits: Checks) -> list[Check]:
    return [
        *set_checks(limits),
        *size_checks(limits),
        Check(
            "Steady bone lengths",
            "stretched_share",
            0,
            limits.most_stretched_share,
            "a bone is far from its usual length in {:.0%} of its frames",
            "Look for swapped or loose markers, and check the marker set",
        ),
        Check(
            "Plausible speeds",
            "speed_m_s",
            0,
            limits.most_speed_m_s,
            "its joints move at {:.1f} m/s",
            "Check `rate_hz` and `units`, and look for markers that jump",
        ),
        Check(
            "Few gaps",
            "missing_share",
            0,
            limits.most_missing_share,
            "{:.0%} of its joints are missing",
            "Label more of its markers in the capture software, or record it again",
        ),
        Check(
            "Hands in view",
            "labelled_share",
            limits.least_labelled_share,
            1,
            "only {:.0%} of its frames show a labelled hand",
            "Check the calibration and `time_offset_s`, or trim the video",
        ),
    ]


SPLIT_CHECKS = [
    Check(
        "No empty split",
        "rows",
        1,
        None,
        "it has {:.0f} rows",
        "Add takes, or move some to it in data/splits.yaml or with `split` in take.yaml",
    )
]
SUBJECT_CHECKS = [
    Check(
        "One split for each subject",
        "splits",
        1,
        1,
        "the subject is in {:.0f} splits, so test figures would flatter the model",
        "Give all of these takes the same `split`, or none",
    )
]
CLEANED_CHECKS = [
    Check(
        "Every row has its image",
        "imaged_share",
        0.99,
        1,
        "{:.1%} of its labelled rows have an image",
        "Its video may be damaged: copy or export it again",
    )
]


def run_suite(measures: dict[str, dict[str, float]], checks: Sequence[Check]) -> list[dict[str, Any]]:
    """A result for each named thing and check. A measure that could not be taken fails."""
    if not measures:
        return []
    import great_expectations as gx  # takes seconds, which ingest's workers need not spend
    from great_expectations.data_context.types.base import ProgressBarsConfig

    frame = pd.DataFrame.from_dict(measures, orient="index", dtype=float).reset_index(names="name")
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("measures").add_dataframe_asset("measures")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite("barehand")
    for check in checks:
        limits: dict[str, Any] = {"min_value": check.low, "max_value": check.high}
        suite.add_expectation(gx.expectations.ExpectColumnValuesToBeBetween(column=check.column, **limits))
        suite.add_expectation(gx.expectations.ExpectColumnValuesToNotBeNull(column=check.column))

    failed: set[tuple[str, int]] = set()
    for outcome in batch.validate(suite, result_format="COMPLETE").results:
        assert outcome.expectation_config is not None
        column = outcome.expectation_config.kwargs["column"]
        failed |= {(column, row) for row in outcome.result["unexpected_index_list"]}
    return [
        _result(name, check, frame[check.column][row], (check.column, row) not in failed)
        for row, name in enumerate(measures)
        for check in checks
    ]


def _result(name: str, check: Check, value: float, passed: bool) -> dict[str, Any]:
    known = not pd.isna(value)
    cause = (
        check.cause.format(value) if known else f"too little is labelled to check for {check.title.lower()}"
    )
    result = {"name": name, "check": check.title, "passed": passed, "limits": [check.low, check.high]}
    result["value"] = round(float(value), 4) if known else None
    return result if passed else result | {"cause": cause, "remedy": check.remedy}
