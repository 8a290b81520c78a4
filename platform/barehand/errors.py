"""The one error that users are meant to see."""

from os import PathLike


class InputError(Exception):
    """Something that the user can mend. Commands print it and exit with status 2."""

    def __init__(self, where: str | PathLike[str], cause: str, remedy: str) -> None:
        super().__init__(str(where), cause, remedy)
        self.where, self.cause, self.remedy = str(where), cause, remedy

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}. {self.remedy}."


class InputErrors(InputError):
    """Several faults found in one pass, so that the user need not meet them one run at a time."""

    def __init__(self, errors: list[InputError], advice: str = "") -> None:
        super().__init__(errors[0].where, errors[0].cause, errors[0].remedy)
        self.errors, self.advice = errors, advice
        self.args = (errors, advice)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.errors), self.advice]).strip()
