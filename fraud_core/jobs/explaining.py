"""Why one transaction was or was not alerted, worked out again as its night did."""

import math
from dataclasses import dataclass, field
from datetime import date

from fraud_core.decisions.policy import Policy
from fraud_core.decisions.scoring import decide
from fraud_core.errors import FraudError, NoModel
from fraud_core.features.catalogue import catalogue
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.as_known import as_known
from fraud_core.settings.money import Costs
from fraud_core.store import facts, one_transaction, registry, rule_matches
from fraud_core.store.database import Transaction
from fraud_core.store.one_transaction import Happening, InLedger, ItsAlert, Scored
from fraud_core.store.rule_matches import Match
from fraud_core.workspace import Workspace

# A network rounds differently for one row than for a day of them.
SAME_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Driver:
    feature: str
    description: str
    value: float | str | None
    push: float  # towards fraud, in log-odds before calibration


@dataclass(frozen=True)
class Reworked:
    """The score, made again from what its night knew."""

    loss: float  # as it was then
    probability: float | None = None  # None if the model can't be run
    drivers: list[Driver] = field(default_factory=list)  # from most raising to most lowering
    caveat: str | None = None  # why the stored probability is not reproduced, if it is not


@dataclass(frozen=True)
class Explanation:
    scored: Scored
    reworked: Reworked
    rules: list[Match]
    alert: ItsAlert | None
    events: list[Happening]
    in_ledger: InLedger | None

    @property
    def drivers(self) -> list[Driver]:
        return self.reworked.drivers

    @property
    def needed_probability(self) -> float | None:
        """The least that makes it, or its card's day, worth a review. It can be outside 0 to 1.

        None where there was nothing to lose.
        """
        scored, loss = self.scored, self.reworked.loss
        if not loss:
            return None
        if scored.threshold is not None:
            return scored.threshold
        return (scored.review_cost - scored.others_recovery) / (loss * scored.recovery_rate)


def explain(workspace: Workspace, transaction_id: str) -> Explanation:
    """It only reads, so a lead's login can ask."""
    with workspace.transaction(snapshot=True, read_only=True) as tx:
        scored = _find(tx, transaction_id)
        return Explanation(
            scored,
            _rework(tx, scored),
            rule_matches.of_transaction(tx, scored.transaction_id),
            one_transaction.alert(tx, scored.transaction_id),
            one_transaction.events(tx, scored.transaction_id),
            one_transaction.in_ledger(tx, scored),
        )


def _find(tx: Transaction, given: str) -> Scored:
    # No message quotes the id, which could be a card number.
    if "\0" in given:
        raise FraudError("No transaction's id has a NUL character.")
    if id := one_transaction.find(tx, given):
        if scored := one_transaction.scored(tx, id):
            return scored
        if one_transaction.is_history(tx, id):
            raise FraudError("That transaction was loaded as history, which is never scored.")
        raise FraudError("That transaction awaits a score. Run `fraud score`.")
    if one_transaction.is_erased(tx, given):
        raise FraudError("That transaction's card was erased, and its score with it.")
    kept_from = facts.kept_from(tx)
    removed = f" Retention has removed the days before {kept_from}." * (kept_from > date.min)
    raise FraudError(f"No transaction has that id. Give it as fraud.scores shows it.{removed}")


def _rework(tx: Transaction, scored: Scored) -> Reworked:
    if scored.model_id is None:
        return Reworked(scored.loss, caveat="No model was in service, so only rules could alert.")
    (stored,) = registry.models(tx, scored.model_id)
    if not stored.is_kept:
        why = "Only the record of its model is kept (training.keep_models)"
        return Reworked(scored.loss, caveat=f"{why}, so the score can't be worked out again.")
    try:
        model = stored.load(registry.bundle(tx, stored.model_id))
    except NoModel as unreadable:
        return Reworked(scored.loss, caveat=str(unreadable))

    day = scored.business_day
    (known,) = as_known(tx, model.spec, day, day, scored.transaction_id)
    policy = Policy(costs=Costs(fraud_fee=scored.fraud_fee))  # only the fee bears on the loss
    decided = decide(known.rows, known.features, model, policy)
    loss, probability = decided.select("loss", "probability").row(0)
    described = {feature.name: feature.description for feature in catalogue(model.spec)}
    (pushes,) = model.bundle.attributions(known.features)
    drivers = [
        Driver(name, described[name], known.features[name].item(), float(push))
        for name, push in zip(model.bundle.columns, pushes, strict=True)
        if push
    ]
    is_same = math.isclose(probability, scored.probability, rel_tol=SAME_PROBABILITY)
    caveat = None if is_same else _why_it_differs(tx, day, model.spec)
    return Reworked(loss, probability, sorted(drivers, key=lambda each: -each.push), caveat)


def _why_it_differs(tx: Transaction, day: date, spec: FeatureSpec) -> str:
    removals = one_transaction.removals(tx)
    suspects = {
        "retention has removed days that its features looked back on": (
            (day - facts.kept_from(tx)).days < spec.memory_days - 1
        ),
        "a card has been erased": removals.has_erasures,
        "a file has been retracted": removals.has_retractions,
    }
    causes = ", and ".join(cause for cause, holds in suspects.items() if holds)
    return (
        "The stored probability can't be reproduced, as not all that its night knew is stored as "
        f"it was: {causes or 'a later file has changed earlier rows'}. The features are as near "
        "as what is left allows."
    )
