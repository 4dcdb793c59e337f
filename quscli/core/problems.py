"""Lists all that is wrong with a study in one go."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from quscli.core.errors import InputError

MOST_LISTED = 100


class Problems:
    def __init__(self) -> None:
        self.lines: dict[str, None] = {}

    def note(self, error: InputError | str) -> None:
        """Each line of the message is one problem. One that is met twice is listed once."""
        self.lines |= dict.fromkeys(str(error).splitlines())

    @contextmanager
    def noting(self) -> Iterator[None]:
        """An `InputError` ends the block, but not the search."""
        try:
            yield
        except InputError as error:
            self.note(error)


@contextmanager
def gathering(outer: Problems | None = None) -> Iterator[Problems]:
    """Ends by raising all that was noted as one `InputError`, unless that is left to an `outer` gathering."""
    if outer is not None:
        yield outer
        return
    problems = Problems()
    with problems.noting():
        yield problems
    refuse(problems.lines)


def refuse(errors: Iterable[InputError | str]) -> None:
    """Raises `errors` as one, if there are any."""
    lines = list(map(str, errors))
    if len(lines) > MOST_LISTED + 1:
        lines[MOST_LISTED:] = [f"... and {len(lines) - MOST_LISTED} more."]
    if lines:
        raise InputError("\n".join(lines))
