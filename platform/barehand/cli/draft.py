from pathlib import Path
from typing import Annotated

import typer


def draft(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of exports.")]) -> None:
    """Draft a take.yaml for each take in a folder of exports. No file is moved or changed."""
    from barehand.capture.draft import draft_takes

    drafts = draft_takes(folder)
    for written in drafts.written:
        print(f"Wrote {written.path}")
        if written.questions:
            print(f"  still to state: {', '.join(written.questions)}")
    for reason in drafts.passed_over:
        print(f"Not used: {reason}")
    print(
        f"{len(drafts.written)} drafted, {len(drafts.kept)} already there. Check one with `barehand inspect`."
    )
