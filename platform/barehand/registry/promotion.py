"""Moving the `champion` alias."""

from filelock import FileLock

from barehand.errors import InputError
from barehand.evaluation.evaluate import validation_scores
from barehand.inference.model_folder import read_card
from barehand.project.layout import Project
from barehand.registry.gate import Decision, decide
from barehand.registry.references import known_name
from barehand.registry.versions import CHALLENGER, CHAMPION, Registry


def promote(name: str, project: Project | None = None) -> Decision:
    """Make the challenger champion if it is better on today's validation data."""
    registry = Registry(project or Project())
    # An alias write is not atomic with the read before it.
    with FileLock(registry.project.state / "promotion.lock"):
        aliases = registry.aliases(known_name(name))
        if CHALLENGER not in aliases:
            raise InputError(
                name, "it has no challenger", "Train and register a new version with `dvc repro`"
            )
        folders = [
            registry.folder(name, aliases[alias]) for alias in (CHALLENGER, CHAMPION) if alias in aliases
        ]
        challenger, *champion = validation_scores(registry.project, name, folders)
        difference = read_card(folders[0])["export_difference"]
        decision = decide(
            challenger, next(iter(champion), None), difference, registry.project.params.promotion
        )

        number, verdict = str(aliases[CHALLENGER]), "promoted" if decision.promoted else "refused"
        registry.client.set_model_version_tag(name, number, "decision", f"{verdict}: {decision.reason}")
        if decision.promoted:
            registry.client.set_registered_model_alias(name, CHAMPION, number)
            registry.client.delete_registered_model_alias(name, CHALLENGER)
    return decision
