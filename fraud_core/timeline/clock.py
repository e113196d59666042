"""The data's clock."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cutoff:
    """The last file and the last label that had arrived when a night began."""

    batch_id: int
    label_id: int
