"""The methods paragraph and its references."""

from collections.abc import Iterable
from dataclasses import dataclass

from quscli.core.settings import Settings


@dataclass(frozen=True)
class Passage:
    text: str
    references: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "Passage":
        return cls(settings.describe(), settings.references)


def cited(paragraphs: Iterable[Iterable[Passage]]) -> tuple[list[str], list[str]]:
    """The paragraphs with numbered citations, and the references in the order in which they are first cited."""
    numbers: dict[str, int] = {}

    def with_citation(passage: Passage) -> str:
        own = sorted({numbers.setdefault(reference, len(numbers) + 1) for reference in passage.references})
        return f"{passage.text.removesuffix('.')} [{', '.join(map(str, own))}]." if own else passage.text

    texts = [" ".join(dict.fromkeys(with_citation(p) for p in paragraph if p.text)) for paragraph in paragraphs]
    return list(filter(None, texts)), list(numbers)
