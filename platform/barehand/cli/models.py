import barehand


def models() -> None:
    """List the registered versions, their aliases and why each was promoted or refused."""
    listed = barehand.models()
    for each in listed:
        print(f"{each.name}/{each.version}".ljust(15), ", ".join(each.aliases).ljust(11), each.decision)
    if not listed:
        print("Nothing is registered. Run `dvc repro` or, after `dvc pull`, `barehand register`.")
