"""What rules' matches do to a day's decisions, and which rule is answerable for each change.

A day is decided with no rule, and then again as each rule joins in: the allow rules, then the
alert rules, the oldest first. What changes at a rule's step is its effect, capacity included. So
the rules' effects add up to the difference between the model alone and the day as it was decided.
A watch rule is tried as one more alert rule, after all of those.
"""

import polars as pl

from fraud_core.decisions.costs import expected_saving
from fraud_core.decisions.policy import ALLOW, IS_FORCED, OVERRIDE, Policy, into_cases

BY_RULE = "rule:"  # and then its name, in `override`
ID = pl.col("transaction_id")
_STEP = pl.col("action").replace_strict({"allow": 0, "alert": 1, "watch": 2})
_EFFECT = {"rule_id": pl.Int64, "transaction_id": pl.String, "alerts": pl.Int32, "cases": pl.Int32}


def with_rules(rows: pl.DataFrame, matches: pl.DataFrame) -> pl.DataFrame:
    """Allow outranks alert, and the oldest of several alert rules is the source."""
    action = pl.col("action")
    if (deciding := matches.filter(action != "watch")).is_empty():
        return rows
    overrides = (
        deciding.sort(_STEP, "rule_id")
        .unique("transaction_id", keep="first")
        .select(
            ID, override=pl.when(action == ALLOW).then(action).otherwise(BY_RULE + pl.col("name"))
        )
    )
    return rows.update(overrides, on="transaction_id")


def effects(rows: pl.DataFrame, matches: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """For each rule, the rows of one day that it brings within capacity (1) or keeps out (-1).

    `alerts` says so for the row. `cases` says so for its case, on one of the case's changed rows.
    """
    is_by_rule = (OVERRIDE == ALLOW) | OVERRIDE.str.starts_with(BY_RULE)
    saving = expected_saving(rows["probability"].to_numpy(), rows["loss"].to_numpy(), policy.costs)
    rows = rows.with_columns(
        override=pl.when(~is_by_rule).then(OVERRIDE),
        case=policy.cases(rows),
        expected_saving=saving,
    )
    # Most cases are raised by nothing, and can be left out of every step.
    matters = policy.raised(rows) | rows["transaction_id"].is_in(
        matches["transaction_id"].implode()
    )
    rows = rows.filter(pl.col("case").is_in(rows["case"].filter(matters).implode()))

    found, before = [pl.DataFrame(schema=_EFFECT)], _reached(rows, policy)
    steps = matches.sort(_STEP, "rule_id").group_by("rule_id", "action", maintain_order=True)
    for (rule_id, action), matched in steps:
        is_matched = ID.is_in(matched["transaction_id"].implode())
        own = pl.when(is_matched).then(pl.lit(ALLOW if action == "allow" else BY_RULE))
        joined = rows.with_columns(override=pl.coalesce(OVERRIDE, own))
        after = _reached(joined, policy)
        changed = _changes(rows.with_columns(before=before, after=after))
        found.append(changed.select(pl.lit(rule_id, pl.Int64).alias("rule_id"), pl.all()))
        if action != "watch":
            rows, before = joined, after
    return pl.concat(found).join(rows.drop("case", "expected_saving"), "transaction_id")


def _reached(rows: pl.DataFrame, policy: Policy) -> pl.Series:
    """Which rows are alerts within capacity."""
    is_alert = policy.raised(rows)
    if policy.daily_capacity is None:
        return is_alert
    alerts = rows.filter(is_alert).select(
        *("case", "business_day", "transaction_id", "expected_saving"),
        in_hindsight=False,
        goes_first=IS_FORCED,
        weight=1.0,
    )
    cases = into_cases(alerts, policy.costs.review)
    return is_alert & rows["case"].is_in(
        cases["case"].filter(policy.share_reviewed(cases) > 0).implode()
    )


def _changes(rows: pl.DataFrame) -> pl.DataFrame:
    before, after = pl.col("before").cast(pl.Int32), pl.col("after").cast(pl.Int32)
    return (
        rows.with_columns(alerts=after - before, cases=(after.max() - before.max()).over("case"))
        .filter(pl.col("alerts") != 0)
        .sort(ID)
        .select(ID, "alerts", pl.col("cases") * pl.col("case").is_first_distinct())
    )
