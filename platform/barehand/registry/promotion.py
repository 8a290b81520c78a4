"""Moving the `champion` alias."""

from pathlib import Path

from filelock import FileLock

from barehand.errors import InputError
from barehand.evaluation.evaluate import learnt_from_validation, validation_scores
from barehand.files import digest
from barehand.inference.model_folder import LOCATOR, NETWORK, read_card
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
        decision = _judge(registry, name, *folders)

        number, verdict = str(aliases[CHALLENGER]), "promoted" if decision.promoted else "refused"
        registry.client.set_model_version_tag(name, number, "decision", f"{verdict}: {decision.reason}")
        if decision.promoted:
            registry.client.set_registered_model_alias(name, CHAMPION, number)
            registry.client.delete_registered_model_alias(name, CHALLENGER)
    return decision


def _judge(registry: Registry, name: str, challenger: Path, champion: Path | None = None) -> Decision:
    project, difference = registry.project, read_card(challenger)["export_difference"]
    if learnt_from_validation(project, challenger):
        return Decision(False, "it was trained on frames that are now for validation, so it cannot be judged")
    if champion and _same_network(challenger, champion) and (challenger / LOCATOR).exists():
        best = registry.aliases(LOCATOR).get(CHAMPION)
        is_best = best is not None and _same_network(challenger / LOCATOR, registry.folder(LOCATOR, best))
        return Decision(
            is_best, f"it is the champion's network with {'the best' if is_best else 'an unproven'} locator"
        )
    # A champion that has seen today's validation frames would win unfairly.
    rivals = [champion] if champion and not learnt_from_validation(project, champion) else []
    own, *other = validation_scores(project, name, [challenger, *rivals])
    return decide(own, next(iter(other), None), difference, project.params.promotion)


def _same_network(first: Path, second: Path) -> bool:
    return digest(first / NETWORK) == digest(second / NETWORK)
