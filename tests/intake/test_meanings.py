"""The settings that say what a status, an amount or a defined column means."""

from datetime import date

import pytest
from pydantic import ValidationError

from fraud_core.errors import FraudError, Refused
from fraud_core.settings import read_settings
from tests.intake.samples import VISA, settings, with_columns

STATUS = {"approved": "status"}


def test_a_new_status_refuses_the_file_where_only_approvals_are_listed(read):
    def day(*statuses, formats=None):
        content = with_columns(status=["done"] * (30 - len(statuses)) + list(statuses))
        return read(content, formats, columns=STATUS, file={"approved_values": ["done"]})

    first = day(*["no funds"] * 10)
    assert first.rows["approved"].sum() == 20
    # A flood of declines is what card testing looks like.
    assert not day(*["no funds", "Declined"] * 15, formats=first.formats).rows["approved"].any()
    assert day("odd", "odd", formats=first.formats).rows["approved"].sum() == 28
    for statuses, formats in (
        (["held"] * 10, first.formats),
        (["settling"] * 10, None),
        (["held"] * 30, None),
    ):
        with pytest.raises(Refused, match=f"'{statuses[0]}'.*file.declined_values"):
            day(*statuses, formats=formats)


def test_any_other_response_code_is_a_decline_but_a_zero_that_lost_its_twin(read):
    def day(code):
        return read(with_columns(status=[code] * 9), columns=STATUS, file={"approved_values": "00"})

    assert not day("N7").rows["approved"].any()
    with pytest.raises(Refused, match="'0'"):
        day("0")


def test_a_status_in_neither_list_is_named_unless_it_could_be_a_card(read):
    file = {"approved_values": "done", "declined_values": "pending"}
    content = with_columns(status=["done", "pending", "held", "1", VISA])
    reading = read(content, columns=STATUS, file=file)
    assert reading.rows["approved"].to_list() == [True, False]
    assert [reason.split(" is ")[0] for reason in reading.rejects["reason"]] == [
        "status held",
        "status 1",
        "status",
    ]


@pytest.mark.parametrize("file", [{}, {"approved_values": "paid"}])
def test_a_reversed_payment_is_no_decline(read, file):
    content = with_columns(status=["paid", "Reversed", "VOIDED", "failed"], amount=["5"] * 4)
    assert read(content, columns=STATUS, file=file).rows["approved", "event", "amount"].rows() == [
        (True, None, 5),
        (True, "reversal", 5),
        (True, "reversal", 5),
        (False, None, 5),
    ]


def test_a_type_beside_a_status(read):
    content = with_columns(
        kind=["Sale", "Void", "Gutschrift", "Refund", "Capture", ""],
        status=["voided", "success", "success", "cancelled", "failure", "success"],
        amount=["5"] * 6,
    )
    columns, file = STATUS | {"event": "kind"}, {"events": {"refund": "gutschrift"}}
    assert read(content, columns=columns, file=file).rows["approved", "event", "amount"].rows() == [
        (True, "reversal", 5),
        (True, "reversal", -5),
        (True, "refund", -5),
        (False, "refund", -5),
        (False, "capture", 5),
        (True, None, 5),
    ]


def test_a_feature_called_event_stays_a_feature(read):
    content = with_columns(status=["paid"], Event=["concert"])
    columns = STATUS | {"categorical": ["Event"]}
    assert read(content, columns=columns).rows["event"][0] == "concert"
    assert settings(columns).columns.life == []


def test_an_original_id_is_spelled_like_the_id(read):
    content = with_columns(id=[VISA, "b", "c"], parent=["", VISA, "NULL"])
    rows = read(content, columns={"original_id": "parent"}).rows
    assert rows["original_id"].to_list() == [None, rows["transaction_id"][0], None]
    assert VISA not in rows["transaction_id"][0]


def test_minor_units(read):
    content = with_columns(amount=["1000", "5000", "1500", "1.5"], ccy=["usd", "jpy", "KWD", "USD"])

    def amounts(**file):
        file["rates"] = {"USD": 1, "JPY": 0.0067, "KWD": 3.25}
        return read(content, columns={"currency": "ccy"}, file=file).rows["amount"].to_list()

    assert amounts(minor_units=True) == [10, 33.5, 4.875]
    assert amounts(minor_units={"JPY": 2}) == [10, 0.335, 4.875]
    assert amounts(minor_units=False, amount_scale=0.01) == [10, 0.335, 48.75, 0.015]
    with pytest.raises(Refused, match=r"'JPY', 'KWD'.*file\.minor_units"):
        amounts(amount_scale=0.01)


def test_dated_rates(read, tmp_path):
    rates, config = tmp_path / "rates.csv", tmp_path / "fraud.toml"
    config.write_text('columns = { time = "t", amount = "a" }\nfile.rates = "rates.csv"')
    assert read_settings(config).file.rates == rates
    days = [date(2026, *day) for day in ((2, 28), (3, 1), (3, 15), (3, 16), (5, 1), (5, 1))]
    content = with_columns(time=days, amount=["10"] * 6, ccy=["USD"] * 5 + ["EUR"])
    options = {"columns": {"currency": "ccy"}, "file": {"rates": rates}}

    rates.write_text(
        "date,currency,rate\n2026-03-16,USD,0.8\n2026-03-01,usd,0.9\n2020-01-01,EUR,1\n"
    )
    reading = read(content, **options)
    assert reading.rows["amount"].to_list() == [9, 9, 8, 10]
    assert reading.rejects.rows() == [
        (line, "ccy USD has no rate for its day in file.rates") for line in (2, 6)
    ]
    for row in ("01/03/2026,USD,0.9", "2026-03-01,USD,0", "2026-03-01,USD,", "2026-03-01,USD,x"):
        rates.write_text(f"date,currency,rate\n{row}\n")
        with pytest.raises(FraudError, match="date,currency,rate"):
            read(content, **options)


def test_defined_columns(read):
    content = with_columns(
        amount=["1.234,50", "7,00", "8,00", "9,00"],
        Tip=["0,50", "", "much", ""],
        merchant=["number(x)*1", "b*2", "c*3", "test*4"],
    )
    define = {
        "amount": "number(amount) + coalesce(NUMBER( tip ), 0)",
        "merchant": "split_part(merchant, '*', 1)",
        "odd": "merchant LIKE 'number(x)%'",
        "is_real": "merchant NOT LIKE 'test%'",
        "ccy": "'EUR'",
    }
    file = {"define": define, "keep": {"is_real": "true"}, "rates": {"EUR": 1}}
    reading = read(content, columns={"numeric": ["odd"], "currency": "ccy"}, file=file)
    assert reading.rows["amount", "merchant", "odd"].rows() == [(1235, "number(x)", 1), (7, "b", 0)]
    assert (reading.rejects.rows(), reading.rows_skipped) == ([(4, "tip is not a number")], 1)


def test_an_expression_that_fails_shows_no_value(read):
    with pytest.raises(Refused, match="defines amount") as refusal:
        read(with_columns(amount=[f"x{VISA}"]), file={"define": {"amount": "amount::float"}})
    assert VISA not in str(refusal.value)


@pytest.mark.parametrize(
    ("columns", "file", "message"),
    [
        ({}, {"define": {"x": "amount * 2"}}, r"number\(NAME\)"),
        ({}, {"define": {"x": "CASE WHEN"}}, "define.x"),
        ({}, {"define": {"x": "sum(number(amount))"}}, "row's own"),
        ({}, {"define": {"x": "lead(card) OVER (ORDER BY time)"}}, "row's own"),
        ({"numeric": ["x"]}, {"define": {"x": "number(Fraud) * 2"}}, "gives the model the answer"),
        ({}, {"minor_units": True}, r"columns\.currency"),
        ({"currency": "c"}, {"minor_units": True, "amount_scale": 0.01}, "remove amount_scale"),
        ({}, {"approved_values": "a", "declined_values": "A"}, "in both"),
        ({"context": ["card"]}, {}, "only as card"),
        ({"original_id": ["a", "b"]}, {}, "as many columns"),
    ],
)
def test_settings_that_cannot_work_are_refused(columns, file, message):
    with pytest.raises(ValidationError, match=message):
        settings(columns, file=file)


def test_context_is_stored_but_is_no_feature_and_no_part_of_an_id(read):
    content, columns = with_columns(Account=[f"ref {VISA}"]), {"id": [], "context": ["Account"]}
    rows = read(content, columns=columns).rows
    assert rows["account"][0].startswith("ref tok_")
    assert "account" not in settings(columns).columns.roles
    assert rows["transaction_id"][0] == read(content, columns={"id": []}).rows["transaction_id"][0]


def test_an_earlier_time_is_stored_as_its_age(read):
    content = with_columns(Joined=["2026-03-12 21:30:00", "2026-03-15 00:00:00", "", "NULL"])
    rows = read(content, columns={"times": ["Joined"]}).rows
    assert rows["joined_age_days"].to_list() == [1.5, None, None, None]
