"""What the registry holds."""

from dataclasses import dataclass

from barehand.project.layout import REGISTERED, Project
from barehand.registry.versions import Registry


@dataclass(frozen=True)
class Listed:
    name: str
    version: int
    aliases: list[str]
    decision: str


def models(project: Project | None = None) -> list[Listed]:
    registry, listed = Registry(project or Project()), []
    for name in REGISTERED:
        aliases = registry.aliases(name)
        for version in registry.versions(name):
            own = [alias for alias, number in aliases.items() if number == int(version.version)]
            listed.append(Listed(name, int(version.version), own, version.tags.get("decision", "")))
    return listed
