"""A batch card-fraud monitor."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fraud_core.notebook import Frames

# Idle OpenMP threads spin by default. When a night and a retraining share the cores, the spinning
# starves the threads that have work, and boosting runs tens of times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def open_workspace(path: str | os.PathLike[str] | None = None) -> "Frames":
    """The workspace in this folder or of this fraud.toml; by default, the one that commands use."""
    # Every command imports this package, so pandas and the rest wait until here.
    from pathlib import Path

    from fraud_core.notebook import Frames
    from fraud_core.workspace import Workspace

    return Frames(Workspace.open(None if path is None else Path(path).expanduser()))
