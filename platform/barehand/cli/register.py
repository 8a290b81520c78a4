import barehand


def register() -> None:
    """Put the trained models into the MLflow registry, and up for promotion."""
    for name, outcome in barehand.register().items():
        standing = "champion" if outcome["version"] == outcome["champion"] else "challenger"
        print(f"{name}/{outcome['version']} is {standing}: {outcome['reason']}.")
