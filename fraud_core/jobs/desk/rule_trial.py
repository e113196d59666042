"""What a rule would have done on past days. Nothing is trained, and nothing is stored."""

from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from itertools import groupby

import polars as pl

from fraud_core.decisions.policy import Policy
from fraud_core.decisions.rule_effects import effects
from fraud_core.decisions.rules import Action
from fraud_core.decisions.scoring import NO_MODEL, Model, decide
from fraud_core.errors import FraudError
from fraud_core.jobs import timekeeping
from fraud_core.jobs.desk.rule_editing import draft
from fraud_core.jobs.desk.rule_matching import Matcher, Runnable
from fraud_core.jobs.history import History, by_night
from fraud_core.jobs.loading.secrets import checked_card_key
from fraud_core.jobs.night.scorer import can_score
from fraud_core.settings import Settings
from fraud_core.store import nights, parts, registry, rulebook, scores
from fraud_core.store.database import Transaction
from fraud_core.store.parts import Part
from fraud_core.workspace import Workspace

DECIDED = (
    *("row_id", "transaction_id", "occurred_at", "business_day", "first_night", "card_id"),
    *("amount", "approved", "probability", "loss", "tuned_threshold", "override", "model_id"),
)


@dataclass(frozen=True)
class RuleFigures:
    """From `alerts` on, each is a change from what the model does alone, and may be negative."""

    days: int = 0
    transactions: int = 0
    matches: int = 0
    frauds_matched: int = 0
    alerts: int = 0
    cases: int = 0
    review_cost: float = 0
    frauds_caught: int = 0
    loss_caught: float = 0
    savings: float = 0

    def __add__(self, other: "RuleFigures") -> "RuleFigures":
        return RuleFigures(**{name: own + getattr(other, name) for name, own in vars(self).items()})


@dataclass(frozen=True)
class RuleTest:
    expression: str
    all_days: RuleFigures
    mature: RuleFigures  # of the days whose labels are in
    caveats: list[str]


def try_rule(
    workspace: Workspace, expression: str, action: Action, first_day: date, last_day: date
) -> RuleTest:
    """A watch rule is tried as an alert rule. Lists are taken as they stand now."""
    with workspace.transaction(snapshot=True, read_only=True) as tx:
        settings = workspace.settings
        rule = draft(tx, settings, checked_card_key(workspace, tx), expression)
        stored, of_days = nights.days(tx), parts.between(tx, first_day, last_day)
        if not of_days or stored.last_day is None:
            days = f"{stored.first_day} to {stored.last_day}" if stored.last_day else "none yet"
            raise FraudError(f"No transactions are stored for those days. The stored days: {days}.")
        labels = timekeeping.read_labels(tx, first_day, last_day, settings.labels.delay_days)
        today = labels.known(stored.last_day, arrived_by=date.max)
        settled = today.settled(of_days, timekeeping.maturity_days(tx, settings))
        is_fraud = labels.known(date.max).is_fraud()

        past = _Past(tx, settings, Runnable(0, rule.condition, rule.inputs.spec))
        all_days = mature = RuleFigures()
        for _, group in groupby(of_days, lambda part: part.business_day):
            of_day = list(group)
            figures = past.figures(of_day, action, is_fraud)
            all_days += figures
            if all(part in settled for part in of_day):
                mature += figures
        return RuleTest(rule.expression, all_days, mature, past.caveats(all_days, mature))


class _Past:
    """Scored rows keep their probability and costs. The others get the champion's, and today's."""

    def __init__(self, tx: Transaction, settings: Settings, rule: Runnable) -> None:
        self.tx, self.settings, self.rule = tx, settings, rule
        self.matcher, self.terms = Matcher(), scores.terms(tx)
        self.listed = cache(lambda name: rulebook.values_now(tx, name))
        champion = registry.champion(tx)
        self.champion = champion if champion and can_score(champion, settings) else None
        self.days_learned: set[date] = set()
        self.days_without_model: set[date] = set()

    def figures(self, of_day: list[Part], action: Action, is_fraud: pl.Expr) -> RuleFigures:
        terms = self.terms.get(of_day[0].part_id)
        capacity = {"daily_capacity": self.settings.review.daily_capacity}
        policy = terms.policy.model_copy(update=capacity) if terms else Policy.of(self.settings)
        decided, matched = [], []
        for night in by_night(of_day):
            decided.append(pl.concat(self._decided(part, policy) for part in night))
            rules = [(part, [self.rule]) for part in night]
            matched.append(
                self.matcher.matches(self.tx, rules, decided[-1], lambda _, n: self.listed(n))
            )
        rows = pl.concat(decided).with_columns(is_fraud=is_fraud)
        matches = pl.concat(matched).join(rows, "row_id").with_columns(action=pl.lit(action))
        changed = effects(rows, matches, policy)
        caught, cases = changed.filter("is_fraud"), int(changed["cases"].sum())
        loss, review_cost = (
            float(caught["alerts"].dot(caught["loss"]) or 0),
            cases * policy.costs.review,
        )
        return RuleFigures(
            days=1,
            transactions=len(rows),
            matches=len(matches),
            frauds_matched=int(matches["is_fraud"].sum()),
            alerts=int(changed["alerts"].sum()),
            cases=cases,
            review_cost=review_cost,
            frauds_caught=int(caught["alerts"].sum()),
            loss_caught=loss,
            savings=loss * policy.costs.recovery_rate - review_cost,
        )

    def caveats(self, all_days: RuleFigures, mature: RuleFigures) -> list[str]:
        days = f"of the {all_days.days} days"
        said = {
            f"Labels are not in for {all_days.days - mature.days} {days}, so more of their "
            "matches may turn out to be frauds.": all_days.days > mature.days,
            f"The champion stood in for {len(self.days_learned)} {days} that it had learned from. "
            "It catches more there than it would have at the time.": bool(self.days_learned),
            f"There was no model for {len(self.days_without_model)} {days}, so the rule is "
            "compared with raising no alert.": bool(self.days_without_model),
            "Lists are taken as they stand now. If they were drawn from these days' frauds, the "
            "rule looks better than it will be.": bool(self.rule.condition.memberships),
        }
        return [caveat for caveat, applies in said.items() if applies]

    def _decided(self, part: Part, policy: Policy) -> pl.DataFrame:
        tx, day = self.tx, part.business_day
        if part.part_id in self.terms:
            rows = History(self.rule.spec).read_rows(tx, [part], raised_through=date.max)
            rows, stored = rows.drop(list(self.rule.spec.roles)), scores.of_part(tx, part)
            rows = rows.join(
                stored.select("transaction_id", pl.exclude(rows.columns)), "transaction_id"
            )
        elif self.champion:
            model, history = self._model
            rows = history.read_rows(tx, [part], raised_through=date.max)
            features = history.features(tx, rows, history.read_labels(tx, day, day))
            rows = decide(rows, features, model, policy)
            rows = rows.with_columns(model_id=pl.lit(self.champion.model_id))
            if day <= self.champion.provenance.last_day:
                self.days_learned.add(day)
        else:
            rows = History(self.rule.spec).read_rows(tx, [part], raised_through=date.max)
            rows = decide(rows, rows, None, policy).with_columns(model_id=pl.lit(NO_MODEL))
        if (rows["model_id"] == NO_MODEL).any():
            self.days_without_model.add(day)
        return rows.select(DECIDED)

    @cached_property
    def _model(self) -> tuple[Model, History]:
        assert self.champion
        model = self.champion.load(registry.bundle(self.tx, self.champion.model_id))
        return model, History(model.spec)
