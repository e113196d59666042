"""What recent batches lead one to expect of the next, as standard expectations on its rows."""

from dataclasses import dataclass
from statistics import median
from typing import Any

from fraud_core.intake.header import quoted
from fraud_core.intake.profiles import HIGH_QUANTILE, Profile

# Fewer rows than this say too little about a file's amounts, approvals or blanks.
ENOUGH_ROWS = 20
# Between ordinary change and the factor of 100 that cents would bring.
MAX_AMOUNT_RISE = 10
MAX_AMOUNT_FALL = 40
MAX_NEGATIVE_RISE = 0.75
MAX_APPROVAL_FALL = 2
MAX_FILLED_FALL = 100
# A column that is filled more seldom may be empty by chance.
MIN_FILLED_SHARE = 0.1


@dataclass(frozen=True)
class Expectation:
    name: str
    type: str
    arguments: dict[str, Any]
    # For the stored result: the batch's statistic, and its bounds.
    observed: float
    low: float | None
    high: float | None
    failure: str


def of_purchases(batch: Profile, recent: list[Profile]) -> list[Expectation]:
    """On the frame of `profiles.purchases`."""
    usual = [earlier for earlier in recent if earlier.get("purchases", 0) >= ENOUGH_ROWS]
    if not usual or batch["purchases"] < ENOUGH_ROWS:
        return []
    amount, high, negative = (
        median(earlier[name] for earlier in usual)
        for name in ("median_amount", "high_amount", "negative_share")
    )
    most, least = amount * MAX_AMOUNT_RISE, high / MAX_AMOUNT_FALL
    most_negative = min(negative + MAX_NEGATIVE_RISE, 1)
    remedy = "in recent files. If the unit has changed, as with cents, set file.amount_scale."
    return [
        Expectation(
            "median_amount",
            "expect_column_median_to_be_between",
            {"column": "size", "max_value": most},
            batch["median_amount"],
            None,
            most,
            f"The median amount is {batch['median_amount']:,.2f}, against {amount:,.2f} {remedy}",
        ),
        # A flood of small card tests drags the median down, and must not be refused.
        Expectation(
            "high_amount",
            "expect_column_quantile_values_to_be_between",
            {
                "column": "size",
                "quantile_ranges": {"quantiles": [HIGH_QUANTILE], "value_ranges": [[least, None]]},
            },
            batch["high_amount"],
            least,
            None,
            f"99% of amounts are under {batch['high_amount']:,.2f}, against {high:,.2f} {remedy}",
        ),
        Expectation(
            "negative_share",
            "expect_column_values_to_be_between",
            {"column": "amount", "min_value": 0, "mostly": 1 - most_negative},
            batch["negative_share"],
            None,
            most_negative,
            f"{batch['negative_share']:.0%} of amounts are negative, against {negative:.0%} in "
            "recent files. If purchases now have a minus sign, set file.amount_scale = -1.",
        ),
    ]


def of_rows(batch: Profile, recent: list[Profile]) -> list[Expectation]:
    usual = [earlier for earlier in recent if earlier.get("rows", 0) >= ENOUGH_ROWS]
    if not usual or batch["rows"] < ENOUGH_ROWS:
        return []
    return _approvals(batch, usual) + _blanks(batch, usual)


def _approvals(batch: Profile, usual: list[Profile]) -> list[Expectation]:
    """Both the rate and the number of approvals must fall: card tests lower only the rate."""
    usual = [earlier for earlier in usual if "approval_rate" in earlier]
    if not usual:
        return []
    rate = median(earlier["approval_rate"] for earlier in usual)
    if rate * batch["rows"] < ENOUGH_ROWS:
        return []
    # The quietest day, among those that were not collapses themselves.
    approvals = min(
        earlier["approval_rate"] * earlier["rows_a_day"]
        for earlier in usual
        if earlier["approval_rate"] >= rate / MAX_APPROVAL_FALL
    )
    least = min(rate, approvals / batch["rows_a_day"]) / MAX_APPROVAL_FALL
    return [
        Expectation(
            "approval_rate",
            "expect_column_mean_to_be_between",
            {"column": "approved", "min_value": least},
            batch["approval_rate"],
            least,
            None,
            f"{batch['approval_rate']:.0%} of rows are approved, against {rate:.0%} in recent "
            "files, and declines are never alerted. If the codes have changed, set "
            "file.approved_values.",
        )
    ]


def _blanks(batch: Profile, usual: list[Profile]) -> list[Expectation]:
    expectations = []
    for name, share in batch["filled"].items():
        shares = [earlier["filled"][name] for earlier in usual if name in earlier["filled"]]
        before = median(shares or [0])
        is_telling = before >= MIN_FILLED_SHARE and before * batch["rows"] >= ENOUGH_ROWS / 2
        # A column with no blank is not asked, which spares a wide file hundreds of expectations.
        if is_telling and share < 1:
            least = before / MAX_FILLED_FALL
            expectations.append(
                Expectation(
                    "columns_gone_empty",
                    "expect_column_proportion_of_non_null_values_to_be_between",
                    {"column": name, "min_value": least, "strict_min": True},
                    share,
                    least,
                    None,
                    f"{quoted([name])} has gone empty, but was filled in recent files.",
                )
            )
    return expectations
