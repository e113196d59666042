import gzip
import random
import re
import tomllib
from datetime import datetime, timedelta
from itertools import islice

import polars as pl
import pytest
from click.testing import CliRunner

from fraud_core.errors import FraudError
from fraud_core.jobs.admin.new_workspace import init_workspace
from fraud_core.settings import Settings, read_settings
from fraud_core.ui.cli.init import init
from tests.conftest import outside_data
from tests.intake.samples import as_csv, with_columns

ROWS = 400


def export(**columns):
    """Each column is a function of the row's number, or values to draw from."""
    draw = random.Random(0).choice
    rows = [[c(n) if callable(c) else draw(c) for c in columns.values()] for n in range(ROWS)]
    return as_csv(rows, [name.replace("__", " ") for name in columns])


def moment(style):
    return lambda n: (datetime(2026, 3, 1) + timedelta(minutes=97 * n)).strftime(style)


def money(style="{:.2f}"):
    return lambda n: style.format(n * 7919 % 20000 / 100)


def of(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


@pytest.fixture
def start(tmp_path):
    def run(content, encoding=None, **chosen):
        sample, config = tmp_path / "sample.csv", tmp_path / "fraud.toml"
        sample.write_bytes(content.encode() if isinstance(content, str) else content)
        started = init_workspace(sample, config, chosen, force=True, encoding=encoding)
        return read_settings(config), started

    return run


def first_rows(name):
    with gzip.open(outside_data(name)) as file:
        return b"".join(islice(file, 3000))


def test_ulb(start):
    settings, _ = start(first_rows("ulb_creditcard.csv.gz"))
    columns = settings.columns
    assert (columns.id, columns.time, columns.amount, columns.label) == (
        (),
        ("Time",),
        "Amount",
        "Class",
    )
    assert columns.roles == {f"v{number}": "numeric" for number in range(1, 29)}
    assert settings.file.time_origin


def test_sparkov(start):
    columns = start(first_rows("sparkov_19_days.csv.gz"))[0].columns
    assert (*columns.id, *columns.time, *columns.card) == (
        "trans_num",
        "trans_date_trans_time",
        "cc_num",
    )
    assert set(columns.roles) == {"merchant", "category", "city_pop", "merch_lat", "merch_long"}


def test_handbook(start):
    rows = pl.read_parquet(outside_data("handbook_transactions.parquet")).gather_every(500)
    settings, _ = start(rows.with_columns(TX_FRAUD_SCENARIO="TX_FRAUD").write_csv())
    assert (*settings.columns.id, *settings.columns.card) == ("TRANSACTION_ID", "CUSTOMER_ID")
    assert (settings.columns.roles, settings.labels.delay_days) == ({"terminal_id": "entity"}, 30)


def test_stripe_style(start):
    settings, started = start(
        export(
            id=lambda n: f"ch_{n:x}",
            Created__date__UTC=moment("%Y-%m-%d %H:%M:%S"),
            Amount=money(),
            Amount__Refunded=["0.00", "5.00"],
            Currency=["usd", "eur"],
            Converted__Amount=money(),
            Converted__Currency=["usd"],
            Description=of("Order ", 9),
            Status=["Paid", "Paid", "Failed", "Refunded"],
            Mode=["Live"] * 9 + ["Test"],
            Customer__ID=of("cus_", 50),
            Customer__Email=of("a@b.c", 50),
            Card__ID=lambda n: f"pm_{n}",
            Card__Name=["A B", "C D"],
            Card__Address__Zip=of("1000", 9),
            Card__Brand=["Visa", "Amex"],
            Card__Fingerprint=of("fp", 60),
            Card__CVC__Status=["pass", "fail"],
            Card__Last4=of("424", 9),
            Dispute__Status=["", "lost"],
            Dispute__Date=moment("%Y-%m-%d"),
        )
    )
    columns, file = settings.columns, settings.file
    assert (*columns.id, *columns.card, columns.amount) == (
        "id",
        "Card Fingerprint",
        "Converted Amount",
    )
    assert (columns.time, file.timezone) == (("Created date UTC",), "UTC")
    assert columns.roles.keys() >= {"customer_id", "card_brand", "card_cvc_status"}
    assert not re.search("dispute|refund|email|name|zip|last4|description", " ".join(columns.roles))
    assert columns.approved == "Status" and "Declines" in started.summary
    assert file.keep == {"Mode": ("Live",)} and " 0 bad" in started.summary["Rows"]


def test_adyen_style(start):
    stages = ["Received", "Authorised", "SentForSettle", "Received", "Refused"]
    settings, started = start(
        export(
            Merchant__Account=["ShopEU", "ShopUK"],
            Psp__Reference=lambda n: 8815 * 10**12 + n // 5 * 2 + (n % 5 > 2),
            Merchant__Reference=lambda n: f"order-{n}",
            Payment__Method=["visa", "mc"],
            Creation__Date=moment("%Y-%m-%d %H:%M:%S"),
            TimeZone=["CET"],
            Type=lambda n: stages[n % 5],
            Currency=["EUR", "EUR", "GBP"],
            Amount=money(),
            Shopper__Reference=of("s", 40),
            Shopper__Name=["A B", "C D"],
            Shopper__IP=of("10.0.0.", 50),
            Issuer__Country=["NL", "NA"],
        )
    )
    columns = settings.columns
    assert (*columns.id, *columns.time, *columns.card) == (
        "Psp Reference",
        "Creation Date",
        "TimeZone",
        "Shopper Reference",
    )
    assert set(columns.roles) == {"merchant_account", "payment_method", "issuer_country"}
    assert (columns.approved, columns.event) == ("Type", "Type")
    assert started.summary["Rows"].endswith(" 160 skipped")
    assert "'GBP' to file.rates" in " ".join(started.guess.notes)


def test_square_style(start):
    settings, started = start(
        export(
            Date=moment("%m/%d/%y"),
            Time=moment("%H:%M:%S"),
            Time__Zone=["Eastern Time (US & Canada)"],
            Gross__Sales=money("${:,.2f}"),
            Tip=["$0.00", "$2.00"],
            Total__Collected=money("${:,.2f}"),
            Card=money("${:,.2f}"),
            Fees=money("-${:.2f}"),
            Transaction__ID=lambda n: f"T{n}",
            Card__Brand=["Visa", "Amex"],
            PAN__Suffix=of("12", 70),
            Staff__Name=["A B", "C D"],
            Location=["Main St", "Mall"],
            Customer__ID=[""] * 9 + ["c1"],
            Customer__Name=["", "E F"],
        )
    )
    columns = settings.columns
    assert (columns.time, columns.amount) == (("Date", "Time", "Time Zone"), "Total Collected")
    assert (columns.card, settings.file.day_first) == (("Card Brand", "PAN Suffix"), False)
    assert not [name for name in columns.roles if "name" in name]
    assert " 0 bad" in started.summary["Rows"]


def test_wide_file(start):
    settings, started = start(
        export(
            TransactionID=lambda n: 2987000 + n,
            isFraud=lambda n: int(n % 10 == 0),
            TransactionDT=lambda n: 86400 + 9000 * n,
            TransactionAmt=money(),
            ProductCD="WCH",
            card1=of("1", 90),
            card4=["visa", "discover"],
            addr1=["315.0", "325.0", ""],
            P_emaildomain=["gmail.com", "aol.com"],
            M1=["T", "F", ""],
            id_01=["-5.0", "0.0"],
            queue=lambda n: "b" if n % 10 == 0 else "a",
            **{f"V{number}": ["1.0", "0.0", "2.5", ""] for number in range(60)},
        )
    )
    columns = settings.columns
    assert (*columns.id, *columns.time, columns.label) == (
        "TransactionID",
        "TransactionDT",
        "isFraud",
    )
    assert (columns.card, len(columns.numeric)) == (("card1", "card4"), 61)
    assert set(columns.categorical) == {
        "ProductCD",
        "card1",
        "card4",
        "addr1",
        "P_emaildomain",
        "M1",
    }
    assert "gives the answer away" in started.guess.left_out["queue"]
    assert settings.labels.delay_days == 30


def test_a_saved_report(start):
    content = export(Beleg=lambda n: f"B{n}", Datum=moment("%d.%m.%Y %H:%M"), Betrag=money())
    content = re.sub(r"\.(\d\d)\n", r",\1\n", content.replace(",", ";"))
    saved = f"Umsätze;;\n\n{content}Summe;;9,00\n".encode("cp1252")
    for encoding, message in ((None, "give --encoding"), ("base64", "not an encoding")):
        with pytest.raises(FraudError, match=message):
            start(saved, encoding)
    settings, started = start(saved, "cp1252", id=["Beleg"])
    assert settings.file.encoding == "cp1252"
    assert (settings.file.day_first, settings.file.decimal) == (True, ",")
    assert started.summary["Rows"] == f"{ROWS} good, 0 bad, 1 skipped"


def test_doubt_is_passed_on_and_not_guessed(start):
    settings, started = start(with_columns(time=["03/04/2026", "11/04/2026"]))
    assert settings.file.day_first is None
    assert "file.day_first" in " ".join(started.guess.notes)


def test_a_column_that_cannot_be_found_is_asked_for(start):
    content = with_columns(amount=["15"]).replace("amount", "xyz")
    with pytest.raises(FraudError, match=r"--amount.*'xyz'"):
        start(content)
    assert start(content, amount=["xyz"])[0].columns.amount == "xyz"


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "day.csv").write_text(with_columns(**{'say "hi"': ["a", "b"] * 7}))
    shown = CliRunner().invoke(init, ["day.csv"], catch_exceptions=False).output
    assert "7 distinct, 2.0 rows a card" in shown and "2026-03-14 to 2026-03-14" in shown
    assert {path.name for path in tmp_path.rglob("*")} == {
        "day.csv",
        "fraud.toml",
        "inbox",
        "labels",
    }
    written = (tmp_path / "fraud.toml").read_text()
    # Every example in the comments is a real setting.
    Settings.model_validate(tomllib.loads(re.sub(r"(?m)^# ([\w.]+ = )", r"\1", written)))
    with pytest.raises(FraudError, match="--force"):
        CliRunner().invoke(init, ["day.csv"], catch_exceptions=False)


def test_ids_that_hold_card_numbers_are_never_left_plain(start):
    ids = [f"{'4111111111111111' if n % 2 else 'w'}-{20260301000000 + n}" for n in range(200)]
    lines = (f"{id},2026-03-14 09:{n % 60:02},{n}.50" for n, id in enumerate(ids))
    settings, _ = start("\n".join(["id,time,amount", *lines]))
    assert settings.columns.id and "plain_ids" in settings.file.model_fields_set
    assert not settings.file.plain_ids


@pytest.mark.parametrize(
    ("cards", "per"),
    [
        ({"card_id": of("k", 50)}, "card"),
        ({"card_number": of("************12", 50)}, "alert"),
        ({}, "alert"),
    ],
)
def test_a_review_covers_a_cards_day_only_where_cards_are_real(start, cards, per):
    settings, _ = start(export(time=moment("%Y-%m-%d %H:%M"), amount=money(), **cards))
    assert (bool(settings.columns.card), settings.costs.per) == (bool(cards), per)


def test_a_letter_before_whole_numbers_marks_a_code(start):
    extra = {"region": of("R", 12), "fee": money("R{:.2f}")}
    settings, _ = start(export(time=moment("%Y-%m-%d %H:%M"), amount=money(), **extra))
    assert "region" in settings.columns.categorical and "fee" in settings.columns.numeric
