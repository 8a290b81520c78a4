"""The register stage: each trained model becomes a version, and is put up for promotion."""

import os
from typing import Any

from barehand.files import write_json
from barehand.project.layout import REGISTERED, Project
from barehand.registry.promotion import promote
from barehand.registry.versions import CHALLENGER, CHAMPION, Registry


def register(project: Project | None = None) -> dict[str, dict[str, Any]]:
    """Returns each model's version, its champion's, and why. Under `dvc exp run`, nothing is promoted."""
    project = project or Project()
    registry, outcomes = Registry(project), {}
    in_experiment = "DVC_EXP_BASELINE_REV" in os.environ
    for name in sorted(REGISTERED, key=lambda name: name != "locator"):
        # A pose model goes out with the champion locator, unless this is a trial of the new one.
        locator = None if in_experiment else registry.aliases("locator").get(CHAMPION)
        number = registry.add(
            name, registry.folder("locator", locator) if locator else project.models / "locator"
        )
        if number == registry.aliases(name).get(CHAMPION):
            reason = "it is the champion already"
        else:
            registry.client.set_registered_model_alias(name, CHALLENGER, str(number))
            reason = "an experiment never promotes" if in_experiment else promote(name, project).reason
        outcomes[name] = {
            "version": number,
            "champion": registry.aliases(name).get(CHAMPION),
            "reason": reason,
        }
    write_json(project.reports / "registry.json", outcomes)
    return outcomes
