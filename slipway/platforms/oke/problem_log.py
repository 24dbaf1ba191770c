"""What planning finds on its way. It goes on after each, so that all come at once and each can be skipped."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from slipway.config.problems import Problem, error, warning
from slipway.errors import CloudError, SettingError


class ProblemLog:
    def __init__(self, skipped: Collection[str]) -> None:
        self._skipped = skipped
        self.problems: list[Problem] = []

    def add(self, problem: Problem) -> None:
        if problem.check not in self._skipped and problem not in self.problems:
            self.problems.append(problem)

    @contextmanager
    def checking(self, check: str, path: str) -> Iterator[None]:
        """Around a choice that has a fallback."""
        try:
            yield
        except SettingError as refusal:
            self.add(error(check, refusal.path, refusal.message, refusal.fix))
        except CloudError as failure:
            message = f"the check `{check}` could not run, so the config is taken on trust: {failure.cause}"
            self.add(warning(check, path, message, failure.fix))

    @contextmanager
    def requiring(self, check: str, path: str) -> Iterator[None]:
        """Around a choice without which nothing can be built, whatever is skipped."""
        check = "plan" if check in self._skipped else check
        try:
            yield
        except SettingError as refusal:
            self.add(error(check, refusal.path, refusal.message, refusal.fix))
        except CloudError as failure:
            self.add(error(check, path, failure.cause, failure.fix))

    @property
    def refused(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)
