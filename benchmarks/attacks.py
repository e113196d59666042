"""Simulated traffic with attacks put into it, and its nights run on frames."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl

from fraud_core.decisions.incidents import lookout
from fraud_core.decisions.incidents.sighting import Sighting, news
from fraud_core.local.simulation.traffic import simulate

START = date(2025, 1, 6)
DAY = pl.col("business_day")
# The amount, where None is an ordinary one, and the share declined.
PROBES = [(1.0, 0.0), (0.0, 0.1), (None, 0.85), (0.5, 0.6)]


def day(number: int) -> date:
    return START + timedelta(int(number))


@dataclass(frozen=True)
class Attack:
    kind: str
    merchant: str
    first_day: date
    deadline: date
    cards: set[str]

    def named_by(self, incidents: list["Named"]) -> "Named | None":
        for named in incidents:
            first = named.sightings[0]
            if (first.kind, first.value) == (self.kind, self.merchant):
                return named if named.night >= self.first_day else None
        return None


@dataclass
class Named:
    night: date
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def cards(self) -> set[str]:
        return {card for sighting in self.sightings for card in sighting.cards["card_id"]}


class Portfolio:
    """`rows` has `reported`: the day of a fraud's chargeback, and null for any other row."""

    def __init__(self, days: int, cards: int, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])
        transactions, chargebacks = simulate(days, cards, seed, START)
        self.rows = transactions.join(
            chargebacks, how="left", left_on="id", right_on="transaction_id", maintain_order="left"
        ).select(
            *("amount", "approved", "merchant"),
            business_day=pl.col("time").dt.date(),
            card_id="card",
            reported=pl.col("reported_at").dt.date(),
        )
        self._quiet = self.rows
        self.attacks: list[Attack] = []

    def clear(self) -> None:
        self.rows, self.attacks = self._quiet, []

    def add_testing(self, number: int) -> None:
        """From 25 to 400 cards, at a merchant that is chosen in proportion to its trade."""
        rng, merchant = self.rng, self._unattacked()
        size = round(np.exp(rng.uniform(np.log(25), np.log(400))))
        cards = rng.choice(self._quiet["card_id"].unique().sort(), size, replace=False)
        amount, declined = PROBES[rng.integers(len(PROBES))]
        self._add(
            amount=rng.lognormal(3.5, 0.5, size) if amount is None else np.full(size, amount),
            approved=rng.random(size) >= declined,
            merchant=[merchant] * size,
            business_day=[day(number)] * size,
            card_id=cards,
        )
        self.attacks.append(Attack("card_testing", merchant, day(number), day(number), set(cards)))

    def add_breach(self, last: int, frauds_a_card: int = 1) -> None:
        """The cards of a merchant's own customers are stolen, for 1 to 14 days.

        From 20% to 60% of them, and at least 25, are used elsewhere 1 to 14 days after its end.
        Each chargeback takes 1 to 7 days more.
        """
        rng, exposed = self.rng, pl.Series([])
        while len(exposed) * (share := rng.uniform(0.2, 0.6)) < 25:
            merchant, first = self._unattacked(), last - rng.integers(14)
            paid = self._quiet.filter(DAY.is_between(day(first), day(last)), merchant=merchant)
            exposed = paid["card_id"].unique().sort()
        victims = rng.choice(exposed, round(len(exposed) * share), replace=False)
        used = (last + rng.integers(1, 15, len(victims))).repeat(frauds_a_card)
        reported = used + rng.integers(1, 8, len(used))
        elsewhere = self._quiet.filter(pl.col("merchant") != merchant)["merchant"]
        self._add(
            amount=rng.lognormal(4.5, 0.6, len(used)),
            approved=[True] * len(used),
            merchant=elsewhere.gather(rng.integers(len(elsewhere), size=len(used))),
            business_day=list(map(day, used)),
            card_id=victims.repeat(frauds_a_card),
            reported=list(map(day, reported)),
        )
        deadline = day(np.sort(reported)[19] + 2)
        self.attacks.append(Attack("common_point", merchant, day(first), deadline, set(exposed)))

    def _unattacked(self) -> str:
        taken = [attack.merchant for attack in self.attacks]
        merchants = self._quiet["merchant"].filter(~self._quiet["merchant"].is_in(taken))
        return merchants[int(self.rng.integers(len(merchants)))]

    def _add(self, **columns: object) -> None:
        self.rows = pl.concat([self.rows, pl.DataFrame(columns)], how="diagonal_relaxed")


def run_nights(rows: pl.DataFrame, entities: list[str], nights: list[date]) -> list[Named]:
    schema = lookout.row_schema(entities)
    rows = rows.with_row_index("row_id").cast(dict(schema))
    known: list[tuple[int, Sighting]] = []
    incidents: dict[int, Named] = {}
    for night in nights:
        frauds = rows.filter(pl.col("reported") <= night)["row_id"]
        seen = lookout.sightings(rows.select(schema.names()), frauds, entities, night)
        for id, sighting in news(seen, known, len(incidents)):
            known.append((id, sighting))
            incidents.setdefault(id, Named(night)).sightings.append(sighting)
    return list(incidents.values())
