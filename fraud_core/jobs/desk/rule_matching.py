"""Which rules match which rows. Nights, backtests and `fraud rules test` all ask here."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

import polars as pl
from pydantic import ValidationError

from fraud_core.decisions import rules
from fraud_core.decisions.scoring import NO_MODEL
from fraud_core.errors import FraudError
from fraud_core.features.spec import VERSION, FeatureSpec
from fraud_core.jobs.history import History
from fraud_core.monitoring import rule_check
from fraud_core.monitoring.checks import Check
from fraud_core.settings import Settings
from fraud_core.store import parts, rule_matches, rulebook
from fraud_core.store.database import Transaction
from fraud_core.store.parts import Part
from fraud_core.store.rulebook import StoredRule
from fraud_core.timeline.clock import Cutoff
from fraud_core.timeline.knowledge import Labels
from fraud_core.timeline.rule_changes import last_known

if TYPE_CHECKING:
    from fraud_core.decisions.rule_language import Condition

log = logging.getLogger(__name__)

MATCH = {"rule_id": pl.Int64, "row_id": pl.Int64}


@dataclass(frozen=True)
class Runnable:
    rule_id: int
    condition: "Condition"
    spec: FeatureSpec


def runnable(rule: StoredRule) -> Runnable:
    """Raises `FraudError` for a rule that this release can't run, such as one stored by hand."""
    try:
        spec = FeatureSpec.model_validate(rule.feature_spec)
        condition = rules.read(rule.expression, spec)
    except (ValidationError, AttributeError, KeyError):
        raise FraudError("Its stored features can't be read.") from None
    if spec.version > VERSION:
        raise FraudError("It was added by a later release.")
    return Runnable(rule.rule_id, condition, spec)


def rule_checks(tx: Transaction, settings: Settings) -> list[Check]:
    """None at all where no rule is live."""
    live = [rule for rule in rulebook.rules(tx) if rule.status == "live"]
    if not live:
        return []
    lately = rule_matches.lately(tx, rule_check.JUDGED_DAYS)
    savings = rule_check.savings(lately, settings.costs.review)
    return [savings, *rule_check.broken(_problems(live, settings))]


def _problems(live: Sequence[StoredRule], settings: Settings) -> dict[str, str]:
    """Why nights pass a rule over, by its name."""
    found, stored = {}, rules.all_inputs(settings, None).roles
    for rule in live:
        try:
            if lacking := [name for name in runnable(rule).spec.roles if name not in stored]:
                found[rule.name] = f"It uses {', '.join(lacking)}, which [columns] no longer has."
        except FraudError as error:
            found[rule.name] = str(error).split("\n")[0]
    return found


class Matcher:
    """Computes the features that rules use, whichever the model has, and holds their history."""

    def __init__(self) -> None:
        self._histories: dict[tuple[object, ...], History] = {}

    def matches(
        self,
        tx: Transaction,
        of_part: Sequence[tuple[Part, Sequence[Runnable]]],
        rows: pl.DataFrame,
        lists: Callable[[Part, str], pl.Series],
        cutoff: Cutoff | None = None,
        verdicts: pl.DataFrame | None = None,
    ) -> pl.DataFrame:
        """For decided rows of one business day and first night. `verdicts` are a backtest's."""
        groups: dict[tuple[object, ...], dict[int, Runnable]] = {}
        for rule in (rule for _, its_rules in of_part for rule in its_rules):
            groups.setdefault(rules.can_merge(rule.spec), {})[rule.rule_id] = rule
        found = [pl.DataFrame(schema=MATCH)]
        for key, group in groups.items():
            spec = rules.merged([rule.spec for rule in group.values()])
            seen, present = _with_columns(tx, [part for part, _ in of_part], rows, spec)
            features = None
            if spec.aggregates and len(seen):
                history = self._history(key, spec, cutoff)
                labels = _labels(tx, history, seen["business_day"][0], verdicts)
                features = history.features(tx, seen, labels)
            seen = rules.as_seen(seen, features, spec.timezone)
            for part, its_rules in of_part:
                own = seen.filter(part.part_id == parts.PART_ID)
                for rule in (each for each in its_rules if each.rule_id in group):
                    # Else `column IS NULL` would hold for every row of a file without the column.
                    if len(own) and set(rule.spec.roles) <= present[part.part_id]:
                        holds = rule.condition.holds(own, partial(lists, part))
                        rule_id = pl.lit(rule.rule_id, pl.Int64).alias("rule_id")
                        found.append(own.select("row_id").filter(holds).select(rule_id, "row_id"))
        return pl.concat(found)

    def _history(
        self, key: tuple[object, ...], spec: FeatureSpec, cutoff: Cutoff | None
    ) -> History:
        held = self._histories.get(key)
        if held is None or (held.spec, held.cutoff) != (spec, cutoff):
            self._histories[key] = History(spec, cutoff)
        return self._histories[key]


class Rulebook:
    """The rules and lists as they were for each part. Make one after the night has begun."""

    def __init__(self, tx: Transaction) -> None:
        self._changes = rulebook.changes(tx)
        self.rules = rulebook.rules(tx) if self._changes else []
        self._matcher = Matcher()
        self._runnable: dict[int, Runnable | None] = {}
        self._lists: dict[str, tuple[int, pl.DataFrame]] = {}

    def in_force(self, part: Part) -> list[StoredRule]:
        known = last_known(self._changes, part)
        return [
            rule
            for rule in self.rules
            if rule.rule_id <= known < (rule.removed_in or known + 1)
            and part.business_day <= (rule.until or date.max)
        ]

    def matches(
        self,
        tx: Transaction,
        of_parts: Sequence[Part],
        rows: pl.DataFrame,
        cutoff: Cutoff | None = None,
        verdicts: pl.DataFrame | None = None,
    ) -> pl.DataFrame:
        """Each match's rule_id, name and action, and its transaction_id, day and part_id."""
        of_part = [(p, list(filter(None, map(self._read, self.in_force(p))))) for p in of_parts]
        lists = partial(self._listed, tx)
        found = self._matcher.matches(tx, of_part, rows, lists, cutoff, verdicts)
        named = pl.DataFrame(
            [(rule.rule_id, rule.name, rule.action) for rule in self.rules],
            {"rule_id": pl.Int64, "name": pl.String, "action": pl.String},
            orient="row",
        )
        own = rows.select("row_id", "transaction_id", "business_day", part_id=parts.PART_ID)
        return found.join(named, on="rule_id").join(own, on="row_id")

    def _read(self, rule: StoredRule) -> Runnable | None:
        if rule.rule_id not in self._runnable:
            try:
                self._runnable[rule.rule_id] = runnable(rule)
            except FraudError as error:
                self._runnable[rule.rule_id] = None
                log.warning("The rule %s is passed over. %s", rule.name, error)
        return self._runnable[rule.rule_id]

    def _listed(self, tx: Transaction, part: Part, name: str) -> pl.Series:
        known = last_known(self._changes, part)
        if name not in self._lists or known < self._lists[name][0]:
            self._lists[name] = known, rulebook.values_since(tx, name, known)
        return self._lists[name][1].filter(
            pl.col("added_in") <= known,
            (pl.col("removed_in") > known).fill_null(True),
            (pl.col("until") >= part.business_day).fill_null(True),
        )["value"]


def _with_columns(
    tx: Transaction, of_parts: list[Part], rows: pl.DataFrame, spec: FeatureSpec
) -> tuple[pl.DataFrame, dict[int, set[str]]]:
    """The rows with the user's columns that rules read, and which of those each part has."""
    rows = rows.drop(*spec.roles, strict=False)
    if "model_id" in rows:  # a backtest always has a model, and names none
        rows = rows.with_columns(pl.when(pl.col("model_id") != NO_MODEL).then("probability"))
    wanted = {name: spec.row_schema[name] for name in ("row_id", *spec.roles)}
    stored = {part.part_id: parts.read_whole(tx, part.part_id, list(wanted)) for part in of_parts}
    columns = pl.concat([pl.DataFrame(schema=wanted), *stored.values()], how="diagonal_relaxed")
    present = {part_id: set(each.columns) for part_id, each in stored.items()}
    return rows.join(columns, on="row_id", how="left", maintain_order="left"), present


def _labels(tx: Transaction, history: History, day: date, verdicts: pl.DataFrame | None) -> Labels:
    labels = history.read_labels(tx, day, day)
    return labels if verdicts is None else labels.with_verdicts(verdicts)
