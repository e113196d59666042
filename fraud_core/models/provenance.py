"""What a model was made from, as it is recorded with the model and with its run."""

from datetime import date, datetime

from pydantic import BaseModel

from fraud_core.settings.money import Costs


class Provenance(BaseModel, frozen=True):
    first_day: date
    last_day: date
    last_instant: datetime  # of the latest row
    last_batch_id: int = 0  # the latest batch when the rows were read
    mature_rows: int
    frauds: int
    rows: int  # in the sample
    maturity_days: int
    assumed_delay_days: int | None = None  # only where the history was too short to mature
    gap_days: int  # between a fold's training rows and the rows that it validates
    fingerprint: str  # changes only when the mature rows or their labels do


class RunProvenance(Provenance, frozen=True):
    """That of the data, and what the search made of it."""

    folds: int
    skipped_folds: list[str]
    costs: Costs
    seed: int
    content: str  # a digest of everything that a fit reads
    basis: str  # while this digest stays the same, a refit has nothing to add
