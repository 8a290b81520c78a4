from typing import Annotated

import typer

import barehand


def train(name: Annotated[str, typer.Argument(help="mrnet, locator, piasim, pianet or five-lenet")]) -> None:
    """Train one model on Ray Train, resuming if it was cut short."""
    best = barehand.train(name)
    if best is None:
        print(f"Skipped {name}: no training row has the labels that it needs.")
    else:
        print(f"Trained {name}:", ", ".join(f"{key} {value:.5g}" for key, value in best.items()) + ".")
