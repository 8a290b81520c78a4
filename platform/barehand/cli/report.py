import barehand


def report() -> None:
    """Write the run's report as one HTML file, and print its results."""
    from barehand.files import read_json
    from barehand.reports.summary import print_results

    page = barehand.report()
    metrics = page.with_name("metrics.json")
    if metrics.exists() and (barehand.Project().checks / "labels.passed").exists():
        print_results(read_json(metrics))
    print(f"The report is {page}")
