import barehand


def prepare() -> None:
    """Version new takes and sets, split new subjects, and note which stages' code or parameters changed."""
    for path in barehand.prepare():
        print(f"Now under DVC: {path.name}. Commit {path.name}.dvc.")
