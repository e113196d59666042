"""What a rule means, held against PostgreSQL, and what it is refused for."""

from datetime import date, datetime

import polars as pl
import pytest

from fraud_core.decisions.rule_language import read_condition
from fraud_core.errors import FraudError
from tests.conftest import sql

KINDS = {
    "card_id": "text",
    "shop": "text",
    "amount": "a number",
    "age": "a number",
    "approved": "true or false",
    "business_day": "a day",
    "occurred_at": "a time",
}
ROWS = pl.DataFrame(
    [
        ("a", "Bar & Grill", 0.0, 3.0, True, date(2025, 3, 1), datetime(2025, 3, 1, 1)),
        ("b", "100% (wool)", 200.0, None, True, date(2025, 3, 2), datetime(2025, 3, 2, 18, 30)),
        (None, "o'neil.com", 200.01, 0.0, False, date(2025, 3, 3), datetime(2025, 3, 3, 23)),
        ("c", None, -5.5, 40.0, True, date(2025, 3, 4), datetime(2025, 3, 4, 9)),
        ("d", "0742", 1000.0, 7.0, False, date(2025, 3, 5), datetime(2025, 3, 5, 9)),
    ],
    list(KINDS),
    orient="row",
)
AS_IN_SQL = [
    "amount > 200",
    "Amount >= 200 AND NOT approved OR age < 5",
    "NOT (age > 5)",
    "NOT (age > 5 AND amount > 500)",
    "age > 5 OR amount = 200",
    "age IS NULL OR shop IS NULL",
    "age IS NOT NULL AND approved IS NOT TRUE",
    "age IS DISTINCT FROM 3",
    "amount NOT BETWEEN 0 AND 200",
    "amount IN (-5.5, 2e2)",
    "card_id NOT IN ('a', 'b')",
    "shop <> 'o''neil.com'",
    "shop LIKE '%.com' OR shop LIKE '0_42'",
    r"shop LIKE '%\% (%'",
    "shop NOT ILIKE 'bar &%'",
    "-amount + 2 * age > 0",
    "abs(amount) - floor(abs(amount)) > 0",
    "coalesce(age, 99) > 10",
    "lower(left(shop, 3)) || upper(card_id) = 'barA' OR right(shop, 2) = '42'",
    "length(shop) < 11",
    "business_day BETWEEN '2025-03-02' AND '2025-03-03'",
    "occurred_at >= '2025-03-02 18:30' -- a comment",
]
# Each with its equal in PostgreSQL.
OWN = {
    "card_id IN @breach": "card_id IN ('a', 'c')",
    "upper(card_id) NOT IN (@Breach) AND card_id NOT IN @breach": "card_id NOT IN ('a', 'c')",
    "shop = 0742": "shop = '0742'",
    "amount / age > 1": "amount / nullif(age, 0) > 1",
    "amount % 100 = 0": "amount::numeric % 100 = 0",
    "isodow(business_day) IN (6, 7)": "extract(isodow FROM business_day) > 5",
}


def matched(expression):
    condition = read_condition(expression, KINDS, ["breach"])
    return condition.holds(ROWS, lambda _: pl.Series(["a", "c"])).to_list()


def test_a_condition_means_what_it_does_in_postgresql(workspace):
    columns = ", ".join(KINDS)
    rows = f"FROM (VALUES {', '.join(['%s'] * len(ROWS))}) AS rows ({columns})"
    for expression, in_sql in ({each: each for each in AS_IN_SQL} | OWN).items():
        query = f"SELECT ({in_sql.replace('%', '%%')}\n) IS TRUE {rows}"
        expected = [row[0] for row in sql(workspace, query, *ROWS.rows())]
        assert 0 < sum(expected) < len(ROWS), expression
        assert matched(expression) == expected, expression


@pytest.mark.parametrize(
    ("expression", "place", "said"),
    [
        ("age > 1 AND amont > 1", "amont", "Did you mean amount?"),
        ("age > 1\nAND card_id IN @brech", "@brech", "Did you mean @breach?"),
        ("card_id IN breach", "breach", "starts with @"),
        ("age > 1 OR lowr(shop) = 'a'", "lowr", "Did you mean lower?"),
        ("shop = amazon", "amazon", "single quotes"),
        ("shop = \u2018a\u2019", "\u2018", "straight single quotes"),
        ("shop = 'a", "'a", "not closed"),
        ("age > 1\n  AND amount >", ">", "missing"),
        ("amount > 1,000", ",", "not expected"),
        ("amount > 'much'", "'much'", "compared with a number"),
        ("amount > shop", "shop", "text, where a number is needed"),
        ("age > 1 AND amount", "amount", "true or false is needed"),
        ("business_day > '03/04/2025'", "'03", "2025-03-14"),
        ("age = NULL", "age", "IS NULL"),
        ("1 = 1", "1", "names no column"),
        ("amount > avg(amount)", "avg", "one transaction at a time"),
        ("lag(amount) OVER () > 1", "lag", "one transaction at a time"),
        ("shop IN (SELECT shop FROM t)", "shop FROM", "one transaction at a time"),
        ("shop = read_csv('a.csv')", "read_csv", "can't use this"),
        ("age > 1; amount > 1", ";", "one condition"),
    ],
)
def test_a_mistake_is_refused_with_its_place(expression, place, said):
    with pytest.raises(FraudError) as refusal:
        matched(expression)
    problem, line, mark = str(refusal.value).split("\n")
    assert said in problem
    assert line[mark.index("^") :].startswith(place)


@pytest.mark.parametrize(
    "expression",
    ["", "(" * 2000 + "age > 1" + ")" * 2000, "age" + " + 1" * 2000 + " > 1", "age = 1 OR " * 999],
)
def test_an_empty_or_huge_expression_is_refused(expression):
    with pytest.raises(FraudError):
        matched(expression)


def test_a_refusal_shows_no_card_number():
    with pytest.raises(FraudError) as refusal:
        matched("card_id = 4111 1111 1111 1111")
    assert "1111" not in str(refusal.value)
