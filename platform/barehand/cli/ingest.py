import barehand


def ingest() -> None:
    """Turn each take's markers into 3D joint labels for its video frames."""
    print("Takes:", ", ".join(f"{count} {kind}" for kind, count in barehand.ingest().items()) + ".")
