import barehand


def clean_takes() -> None:
    """Remove the markers from every take, on Ray Data, and store the hands' crops."""
    print(
        "Cleaned {takes} takes in {shards} shards, {resumed} of them kept from before.".format(
            **barehand.clean_takes()
        )
    )
