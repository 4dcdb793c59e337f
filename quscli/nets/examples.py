"""The images of several patients, as one set that a network learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

Images = Sequence[np.ndarray]
"""For each row, its (image, channel, height, width) array."""


@dataclass(frozen=True)
class Examples:
    images: Tensor
    """(image, channel, height, width), in the stored dtype."""
    labels: Tensor
    weights: Tensor
    """Of each image in the loss, with a mean of one."""

    @classmethod
    def of(cls, images: Images, labels: np.ndarray, chosen: np.ndarray) -> Self:
        """Each class weighs the same, and within it each row, however many images it has."""
        rows = np.flatnonzero(chosen).tolist()
        counts = np.array([len(images[row]) for row in rows])
        weights = np.repeat(1 / (counts * np.bincount(labels[rows])[labels[rows]]), counts)
        return cls(
            torch.from_numpy(np.concatenate([images[row] for row in rows])),
            torch.from_numpy(np.repeat(labels[rows], counts).astype(np.int64)),
            torch.from_numpy(weights / weights.mean()).float(),
        )

    def moments(self) -> tuple[Tensor, Tensor]:
        """Each channel's mean and SD, as (channel, 1, 1)."""

        def average(of: Callable[[Tensor], Tensor]) -> Tensor:
            return torch.cat([of(part.float()).mean((2, 3), True) for part in self.images.split(16)]).mean(0)

        mean = average(lambda images: images)
        return mean, average(lambda images: (images - mean).square_()).sqrt().clamp(min=1e-6)

    @torch.no_grad()
    def passed_through(self, layers: Callable[[Tensor], Tensor], batch: int, mirrored: bool) -> "Examples":
        """What fixed `layers` make of each image and, if `mirrored`, of its mirror image too."""
        parts = self.images.split(batch)
        outputs = [layers(part) for part in parts] + [layers(part.flip(3)) for part in parts if mirrored]
        return Examples(torch.cat(outputs), self.labels.repeat(1 + mirrored), self.weights.repeat(1 + mirrored))
