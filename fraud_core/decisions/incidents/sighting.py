"""What a night sees of an attack, and whether that is a new incident or more of a known one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import polars as pl

Kind = Literal["card_testing", "common_point"]

# Sightings at one place are one incident unless more than this lies between their dates.
LONGEST_PAUSE = timedelta(7)


@dataclass(frozen=True)
class Sighting:
    kind: Kind
    entity: str
    value: str
    first_day: date
    last_day: date
    expected: float  # how many probed, or defrauded, cards chance would give
    evidence: float  # a log-likelihood ratio against chance
    # card_id, row_id (one payment there), last_day, payments, declines, is_defrauded
    cards: pl.DataFrame

    @property
    def victims(self) -> set[str]:
        cards = self.cards if self.kind == "card_testing" else self.cards.filter("is_defrauded")
        return set(cards["card_id"])

    def is_near(self, other: "Sighting") -> bool:
        pause = max(self.first_day, other.first_day) - min(self.last_day, other.last_day)
        return self.kind == other.kind and pause <= LONGEST_PAUSE

    def continues(self, other: "Sighting") -> bool:
        return self.is_near(other) and (self.entity, self.value) == (other.entity, other.value)

    def echoes(self, other: "Sighting") -> bool:
        """The same victims again: at a merchant's terminal, or at a breached shop's neighbour."""
        is_weaker = self.kind == "common_point" and self.evidence <= other.evidence
        if not (self.is_near(other) and (self.entity != other.entity or is_weaker)):
            return False
        victims = self.victims
        return 2 * len(victims & other.victims) > len(victims)


def cards_of(payments: pl.DataFrame, defrauded: Sequence[str] = ()) -> pl.DataFrame:
    return (
        payments.group_by(pl.col("card_id").cast(pl.String))
        .agg(
            pl.col("row_id").sort_by(~pl.col("approved"), "row_id").first(),
            last_day=pl.col("business_day").max(),
            payments=pl.len().cast(pl.Int32),
            declines=(~pl.col("approved")).sum().cast(pl.Int32),
        )
        .with_columns(is_defrauded=pl.col("card_id").is_in(defrauded))
        .sort("card_id")
    )


def news(
    seen: Sequence[Sighting], known: Sequence[tuple[int, Sighting]], next_id: int
) -> list[tuple[int, Sighting]]:
    """The sightings that are worth keeping, each with its incident's id.

    Card testing adds each night's cards to its incident. A common point is seen again every night
    for weeks, and adds to its incident only when the evidence has grown.
    """
    kept = list(known)
    for sighting in sorted(seen, key=lambda each: -each.evidence):
        if earlier := [(id, other) for id, other in kept if sighting.continues(other)]:
            strongest = max(other.evidence for _, other in earlier)
            if sighting.kind == "card_testing" or sighting.evidence > strongest:
                kept.append((earlier[-1][0], sighting))
        elif not any(sighting.echoes(other) for _, other in kept):
            kept.append((next_id, sighting))
            next_id += 1
    return kept[len(known) :]
