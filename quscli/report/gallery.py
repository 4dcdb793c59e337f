"""The scans' pictures in the order of the page: worst first, and embedded while there is room."""

import math
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from PIL import Image

from quscli.report import words
from quscli.report.embedding import embedded
from quscli.report.results import Results

MOST_BYTES = 14_000_000  # Of pictures. Embedded, they grow by a third, and the page must stay under 25 MB.


@dataclass(frozen=True)
class Plate:
    name: str
    flags: str
    numbers: list[str]
    """The scan's signal quality, and its features that have no map."""
    file: str
    source: str | None
    """None once the page is full."""
    size: tuple[int, int]


def plates(results: Results, pictures: dict[str, Path]) -> list[Plate]:
    if not pictures:
        return []
    quality, features = (results.table(f"features/{name}.csv").set_index("scan") for name in ("quality", "scans"))
    quality = quality.reindex(index=list(pictures), columns=["flags", "concern", "snr_db"])
    quality = quality.sort_values(["concern", "snr_db"], ascending=[False, True], kind="stable")
    outputs = {name: output for name, output in words.outputs().items() if name in features}
    made, room = [], MOST_BYTES
    for name, flags, _, snr in quality.itertuples():
        path, own = pictures[name], features.loc[name]
        numbers = [f"{key} {words.figures(own[key])} {output.unit}".strip() for key, output in outputs.items()]
        room -= path.stat().st_size
        with Image.open(path) as picture:
            made.append(
                Plate(
                    name,
                    "" if pd.isna(flags) else flags,
                    [f"SNR {words.number(snr, 0)} dB"] * math.isfinite(snr) + numbers,
                    path.relative_to(results.output).as_posix(),
                    embedded(path.read_bytes(), "jpeg") if room > 0 else None,
                    picture.size,
                )
            )
    return made
