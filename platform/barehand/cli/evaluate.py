import barehand


def evaluate() -> None:
    """Judge the trained models on every test set, imported ones included."""
    from barehand.reports.summary import print_results

    print_results(barehand.evaluate(), every_set=True)
