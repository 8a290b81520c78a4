import barehand


def promote(name: str) -> None:
    """Make a model's challenger its champion, if it is better on validation data."""
    decision = barehand.promote(name)
    print(f"{'Promoted' if decision.promoted else 'Not promoted'}: {decision.reason}.")
