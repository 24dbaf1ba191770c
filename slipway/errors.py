"""Failures that a user can act on. They are printed without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SlipwayError(Exception):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}\nFix: {fix}")
        self.cause = cause
        self.fix = fix


class SettingError(SlipwayError):
    """A setting that the cloud or the live stack cannot honour. `check` names the check that found it."""

    def __init__(self, path: str, cause: str, fix: str, *, check: str = "") -> None:
        super().__init__(f"{path}: {cause}", fix)
        self.path = path
        self.message = cause
        self.check = check


class CloudError(SlipwayError):
    """A call that a cloud refused or did not answer."""

    def __init__(self, cause: str, fix: str, *, transient: bool, missing: bool) -> None:
        super().__init__(cause, fix)
        self.transient = transient
        self.missing = missing


class Dropped(SlipwayError):
    """A refresh dropped resources from state that the cloud still has."""


def refuse(errors: Iterable[Exception]) -> None:
    """Raises them all at once, if there are any."""
    if found := list(errors):
        raise ExceptionGroup("settings that cannot be honoured", found)


@contextmanager
def collecting(errors: list[Exception]) -> Iterator[None]:
    """Adds the block's refusals to `errors`, so that the checks after it still run."""
    try:
        yield
    except SettingError as error:
        errors.append(error)
    except ExceptionGroup as group:
        errors.extend(group.exceptions)
