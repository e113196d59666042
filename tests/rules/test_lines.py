"""Each rule's line in the ledger, against a calculation that shares no code with the product."""

import random
from decimal import Decimal
from types import SimpleNamespace

import pytest

from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.admin.erase import erase_card
from fraud_core.jobs.desk.list_editing import add_to_list
from fraud_core.jobs.desk.rule_editing import add_rule
from fraud_core.jobs.desk.rule_trial import try_rule
from fraud_core.jobs.night.scorer import Scorer
from fraud_core.jobs.retraining.replay import days_of_model
from fraud_core.store import ledger, rule_matches
from tests.conftest import sql
from tests.jobs.traffic import ingest
from tests.review.desk import SETTINGS, Row, day, exact, given_model, report, run_night, score

REVIEW, RATE, FEE = 4, Decimal("0.8"), 2
BREACH = [f"c{number}" for number in range(8)]
BLOCKED = "c1"
# In the order in which they are added.
RULES = {
    "breach": ("alert", "card_id IN @breach", lambda row: row.card in BREACH),
    "small": ("watch", "amount < 40", lambda row: row.amount < 40),
    "shady": (
        "alert",
        "merchant = 'a' AND amount > 99",
        lambda r: r.merchant == "a" and r.amount > 99,
    ),
    "trusted": ("allow", "merchant = 'b'", lambda row: row.merchant == "b"),
}
FIGURES = "matches, frauds_matched, alerts, cases, frauds_caught, loss_caught, savings"


def settings(per, capacity=None):
    limit = f"[review]\ndaily_capacity = {capacity}\n" * bool(capacity)
    costs = f"review = {REVIEW}\nrecovery_rate = {RATE}\nfraud_fee = {FEE}\nper = '{per}'\n"
    return f"{SETTINGS}[costs]\n{costs}{limit}"


def traffic(number):
    chance = random.Random(number)
    return [
        Row(
            f"t{number}-{place:03}",
            amount=chance.randrange(100, 30_000) / 100,
            probability=chance.random() ** 12,
            card=f"c{chance.randrange(45)}",
            merchant=chance.choice("abcd"),
            approved=chance.random() > 0.1,
            fraud=chance.random() < 0.3,
        )
        for place in range(90)
    ]


def loss(row):
    return exact(row.amount) + FEE


def worth(row):
    return exact(row.probability) * loss(row) * RATE


def reviewed(rows, names, per, capacity):
    """The cases that reviewers reach on one day, under these rules."""

    def is_met(action, row):
        return any(RULES[name][2](row) for name in names if RULES[name][0] in action)

    groups, cases = {}, []
    for row in rows:
        if row.approved and (row.card == BLOCKED or not is_met(["allow"], row)):
            groups.setdefault(row.card if per == "card" else row.id, []).append(row)
    for group in groups.values():
        forced = [row for row in group if row.card == BLOCKED or is_met(["alert", "watch"], row)]
        alerts, so_far = list(forced), 0
        if sum(map(worth, group)) >= REVIEW:
            riskiest = max(row.probability for row in group)
            for row in sorted(group, key=worth, reverse=True):
                justifies = (
                    so_far < REVIEW or worth(row) >= REVIEW or row.probability >= riskiest / 2
                )
                alerts += [row] * (justifies and row not in forced)
                so_far += worth(row)
        if alerts:
            cases.append((bool(forced), sum(map(worth, alerts)), alerts))
    return [alerts for *_, alerts in sorted(cases, key=lambda case: case[:2], reverse=True)][
        :capacity
    ]


def totals(days, names, per, capacity):
    cases = [case for rows in days for case in reviewed(rows, names, per, capacity)]
    frauds = [loss(row) for case in cases for row in case if row.fraud]
    saved = sum(frauds) * RATE - len(cases) * REVIEW
    return sum(map(len, cases)), len(cases), len(frauds), sum(frauds), saved


def line(days, earlier, name, per, capacity):
    before, after = (totals(days, each, per, capacity) for each in (earlier, [*earlier, name]))
    matched = [row for rows in days for row in rows if RULES[name][2](row)]
    changes = (new - old for old, new in zip(before, after, strict=True))
    figures = (len(matched), sum(row.fraud for row in matched), *changes)
    return pytest.approx([float(each) for each in figures], abs=0.011)


def lines(workspace):
    found = sql(workspace, f"SELECT name, {FIGURES} FROM fraud.savings_by_rule")
    return {name: [float(each) for each in figures] for name, *figures in found}


@pytest.mark.parametrize(("per", "capacity"), [("alert", None), ("alert", 22), ("card", 15)])
def test_lines_are_what_each_rule_changed_and_outlast_their_rows(make_workspace, per, capacity):
    workspace, days = make_workspace(settings(per, capacity)), [traffic(2), traffic(3)]
    score(workspace, 1, Row("first", probability=0, card=BLOCKED))
    sql(workspace, "SELECT fraud.block_card(%s, 'stolen')", BLOCKED)
    add_to_list(workspace, "breach", BREACH)
    for name, (action, expression, _) in RULES.items():
        add_rule(workspace, name, action, expression)
    for number, rows in enumerate(days, 2):
        score(workspace, number, *rows)

    order = ["trusted", "breach", "shady", "small"]
    stated = lines(workspace)
    assert stated == {n: line(days, order[:at], n, per, capacity) for at, n in enumerate(order)}
    assert all(figures[-1] for figures in stated.values())
    ((modelled,),) = sql(workspace, "SELECT modelled_savings FROM fraud.savings_total")
    by_rules = sum(stated[name][-1] for name in order[:-1])
    alone = totals(days, [], per, capacity)[-1]
    assert float(modelled - alone) == pytest.approx(by_rules, abs=0.03)

    for name in ("trusted", "breach"):
        action, expression, _ = RULES[name]
        tried = try_rule(workspace, expression, action, day(2), day(3)).all_days
        figures = [getattr(tried, figure) for figure in FIGURES.split(", ")]
        assert figures == line(days, [], name, per, capacity)

    for card in ("c2", "c3", "c30"):
        erase_card(workspace, card)
    assert lines(workspace) == stated
    with workspace.transaction() as tx:
        ledger.forget_days(tx, day(1), day(3))
    assert lines(workspace) == stated
    left = "SELECT DISTINCT business_day, card_id IS NULL FROM fraud.rule_rows"
    stored = "LEFT JOIN fraud.transactions USING (transaction_id, business_day)"
    assert sql(workspace, f"{left} {stored}") == [(day(3), False)]


def test_block_outranks_allow_outranks_alert_outranks_the_model(make_workspace):
    workspace = make_workspace(settings("alert"))
    score(workspace, 1, Row("first", probability=0, card="stolen"))
    sql(workspace, "SELECT fraud.block_card('stolen', NULL)")
    add_rule(workspace, "large", "alert", "amount > 500")
    add_rule(workspace, "corporate", "allow", "merchant = 'travel'")
    add_rule(workspace, "all", "watch", "amount > 0")
    score(
        workspace,
        2,
        Row("blocked", 10, 0.01, "stolen", "travel"),
        Row("allowed", 900, 0.9, merchant="travel"),
        Row("by rule", 600, 0),
        Row("declined", 600, 0.9, approved=False),
        Row("by model", 400, 0.9),
        Row("watched", 10, 0),
    )
    queue = sql(workspace, "SELECT transaction_id, source FROM fraud.review_queue")
    assert queue == [("blocked", "block"), ("by rule", "rule:large"), ("by model", "model")]
    with workspace.transaction() as tx:
        matched = [(m.name, m.is_decisive) for m in rule_matches.of_transaction(tx, "allowed")]
    assert matched == [("large", False), ("corporate", True), ("all", False)]


def test_a_line_follows_late_chargebacks_and_reversals(make_workspace):
    workspace = make_workspace(settings("alert"))
    add_rule(workspace, "large", "alert", "amount > 500")
    score(workspace, 1, Row("stolen", 998, 0), Row("undone", 600, 0))
    assert lines(workspace)["large"] == [2, 0, 2, 2, 0, 0, -8]
    report(workspace, "stolen")
    assert lines(workspace)["large"] == [2, 1, 2, 2, 1, 1000, 792]
    score(workspace, 1, Row("undone", 600, 0, status="reversed"))
    assert lines(workspace)["large"] == [2, 1, 1, 1, 1, 1000, 796]


def test_a_match_that_more_of_its_day_undoes_leaves_the_line(make_workspace):
    workspace = make_workspace(SETTINGS)
    add_rule(workspace, "sure", "allow", "probability < 0.001")
    score(workspace, 1, Row("a", probability=0))
    assert sql(workspace, "SELECT matches FROM savings_by_rule") == [(1,)]
    score(workspace, 1, Row("a", probability=0.01), Row("b", probability=0.01))
    assert sql(workspace, "SELECT matches FROM savings_by_rule") == [(0,)]


def test_an_alert_goes_first_once_its_raised_amount_meets_a_rule(make_workspace):
    workspace = make_workspace(settings("card", capacity=1))
    add_rule(workspace, "big", "alert", "amount > 200")
    score(workspace, 1, Row("hotel", 100, 0.1), Row("other", 100, 0.9))
    score(workspace, 1, Row("hotel", 250, 0.1))
    alerts = sql(workspace, "SELECT transaction_id, source, status FROM alerts ORDER BY place")
    assert alerts == [("hotel", "rule:big", "open"), ("other", "model", "overflow")]


def test_a_column_named_override_overrides_nothing(make_workspace):
    workspace = make_workspace(SETTINGS.replace("entities", 'categorical = ["override"]\nentities'))
    header = "id,time,amount,card,merchant,status,override"
    ingest(workspace, f"{header}\na,{day(1)} 12:00,50,c,shop,approved,manual\n", accept=True)
    run_night(workspace)
    trial = try_rule(workspace, "override = 'manual'", "alert", day(1), day(1))
    assert trial.all_days.alerts == 1
    with given_model(workspace), workspace.transaction() as tx:
        model = Scorer(workspace.settings)._load(tx, "m1").model
        model.spec, model.recipe = FeatureSpec.of(workspace.settings), SimpleNamespace(name="given")
        (replayed,) = days_of_model(tx, workspace.settings, model, day(1), day(1))
    assert replayed["is_raised"].to_list() == [False]
