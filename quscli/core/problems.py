"""Lists all that is wrong with a study in one go."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from quscli.core.errors import InputError

MOST_LISTED = 100
MOST_ALIKE = 10
PARTICULARS = re.compile(r"\brow \d+|\bpatient \S+|'[^']*'")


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
    lines = _without_floods(list(map(str, errors)))
    if len(lines) > MOST_LISTED + 1:
        lines[MOST_LISTED:] = [f"... and {len(lines) - MOST_LISTED} more."]
    if lines:
        raise InputError("\n".join(lines))


def _without_floods(lines: list[str]) -> list[str]:
    """One fault in a whole column would bury the others. Its last line that is shown counts the rest."""
    alike: dict[str, list[int]] = {}
    for place, line in enumerate(lines):
        alike.setdefault(PARTICULARS.sub("", line), []).append(place)
    shown = {place: lines[place] for places in alike.values() for place in places[:MOST_ALIKE]}
    for places in alike.values():
        if len(places) > MOST_ALIKE:
            shown[places[MOST_ALIKE - 1]] += f" (And {len(places) - MOST_ALIKE} more like this.)"
    return [shown[place] for place in sorted(shown)]
