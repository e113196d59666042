"""Exports in the shapes that processors and banks send, read under what `fraud init` guesses."""

import io
import json
from datetime import UTC, datetime, time, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from fraud_core.errors import Refused
from fraud_core.intake.transaction_file import read_transactions
from fraud_core.jobs.admin.new_workspace import init_workspace
from fraud_core.settings import read_settings
from tests.intake.samples import KEY, as_csv

ROWS = 24
START = datetime(2026, 5, 20, 8, 15)
BINS = range(400000, 400000 + ROWS)
# Every sixth row is a refund, where the file can say so.
SIGNED = [(10.25 + row) * (-1 if row % 6 == 5 else 1) for row in range(ROWS)]


def export(rows=ROWS, **columns):
    """Ordinary rows but for these columns: a function of the row, values in turn, or None."""
    columns = {
        "id": lambda row: f"p{row}",
        "time": lambda row: START + timedelta(minutes=50 * row),
        "amount": lambda row: f"{10.25 + row:.2f}",
        "card": lambda row: f"k{row % 5}",
    } | columns
    columns = {name.replace("__", " "): cells for name, cells in columns.items() if cells}
    cells = columns.values()
    body = [[c(row) if callable(c) else c[row % len(c)] for c in cells] for row in range(rows)]
    return as_csv(body, list(columns))


def sides(purchase, refund):
    return [purchase] * 5 + [refund]


@pytest.fixture
def guessed(tmp_path):
    """The guessed settings, and a later file (or the sample) as read under them."""

    def run(sample, later=None, **chosen):
        path, config = tmp_path / "sample", tmp_path / "fraud.toml"
        path.write_bytes(sample.encode() if isinstance(sample, str) else sample)
        init_workspace(path, config, chosen, force=True)
        settings = read_settings(config)
        if later:
            path.write_text(later)
        reading = read_transactions(path, settings, KEY, {}, tmp_path)
        return settings.columns, reading.rows, reading

    return run


def debit(row, blank=""):
    return SIGNED[row] if SIGNED[row] > 0 else blank


def credit(row, blank=""):
    return -SIGNED[row] if SIGNED[row] < 0 else blank


SIGNS = {
    "suffix": {"amount": lambda row: f"{abs(SIGNED[row])}{' CR' * (SIGNED[row] < 0)}"},
    "a merchant's suffixes": {"amount": lambda r: f"{abs(SIGNED[r])} {sides('CR', 'DR')[r % 6]}"},
    "negative purchases": {"amount": lambda row: -SIGNED[row]},
    "indicator": {"Debit/Credit": sides("D", "C")},
    "a merchant's indicator": {"Dr__Cr": sides("CR", "DR")},
    "indicator in words": {"Transaction__Type": sides("debit", "credit")},
    "indicator under any name": {"Kennzeichen": sides("Soll", "Haben")},
    "two columns": {"amount": None, "Debit": debit, "Credit": credit},
    "two columns with zeros and commas": {
        "amount": None,
        "Debit__Amount": lambda row: f"{debit(row, 0):.2f}".replace(".", ","),
        "Credit__Amount": lambda row: f"{credit(row, 0):.2f}".replace(".", ","),
    },
    "two signed columns": {
        "amount": None,
        "Money__Out": lambda row: debit(row) and -debit(row),
        "Money__In": credit,
    },
    "type": {"Type": sides("Sale", "Refund")},
}


@pytest.mark.parametrize("form", SIGNS)
def test_refunds_are_negative(guessed, form):
    assert guessed(export(**SIGNS[form]))[1]["amount"].to_list() == SIGNED


def test_naming_the_debit_column_keeps_the_credits(guessed):
    assert (
        guessed(export(**SIGNS["two columns"]), amount=["Debit"])[1]["amount"].to_list() == SIGNED
    )


def test_a_credit_card_is_no_refund(guessed):
    columns, rows, _ = guessed(export(card_type=sides("debit", "credit")))
    assert rows["amount"].min() > 0 and columns.categorical == ("card_type",)


def test_an_unknown_indicator_rejects_its_row(guessed):
    *_, reading = guessed(export(DC=sides("D", "C")), export(3, DC=["D", "X", "C"]))
    assert reading.rejects["line"].to_list() == [3]


@pytest.mark.parametrize(
    ("name", "statuses"),
    [
        ("status", ["capture_succeeded", "capture_succeeded", "authorization_failed"]),
        ("Status", ["Pending", "Uncaptured", "Failed"]),
        ("state", ["posted", "voided", "processor_declined"]),
        ("auth_result", ["APPROVED", "PARTIAL_APPROVAL", "PICKUP_CARD"]),
        ("Resultado", ["Aprobada", "Pendiente", "Rechazada"]),
        ("Response Code", ["00", "10", "51"]),
        ("declined", ["no", "no", "yes"]),
    ],
)
def test_the_third_status_is_the_decline(guessed, name, statuses):
    columns, rows, _ = guessed(export(**{name: statuses}))
    assert columns.approved == name
    assert rows["approved"].to_list() == [True, True, False] * 8


def test_a_status_that_the_sample_lacked_is_never_a_decline(guessed):
    later = export(3, status=["settling", "submitted_for_settlement", "on_hold"])
    _, rows, reading = guessed(export(status=sides("settled", "processor_declined")), later)
    assert rows["approved"].to_list() == [True, True]
    assert reading.rejects["reason"].str.starts_with("status on_hold is in neither").to_list() == [
        1
    ]


def test_a_row_for_each_stage(guessed):
    columns, rows, _ = guessed(
        export(
            id=None,
            Order=lambda row: 7300 + row // 3,
            Kind=["authorization", "capture", "refund"],
            Status=["success"],
        )
    )
    assert (columns.id, columns.event, columns.approved) == (("Order",), "Kind", "Status")
    assert rows["event", "amount"][:3].rows() == [
        ("purchase", 10.25),
        ("capture", 11.25),
        ("refund", -12.25),
    ]


def test_stages_in_the_status_column(guessed):
    stages = export(id=lambda row: f"p{row // 3}", Status=["AUTHORISED", "CAPTURED", "REFUNDED"])
    assert guessed(stages)[1]["event"][:3].to_list() == ["purchase", "capture", "refund"]
    assert guessed(export(Status=["Paid", "Refunded"]))[1]["amount"].min() > 0


@pytest.mark.parametrize("name", ["Parent ID", "Bezug"])
def test_a_row_that_points_to_its_payment(guessed, name):
    pointers = {name: lambda row: f"p{row - 1}" if row % 2 else ""}
    _, rows, _ = guessed(export(type=["sale", "void"], **pointers))
    assert rows["event", "original_id"][:2].rows() == [("purchase", None), ("reversal", "p0")]


def test_rows_that_are_no_payments_are_skipped_and_new_types_are_not(guessed):
    later = export(3, Type=["Fee", "Refund", "Cashback"])
    _, rows, reading = guessed(export(Type=sides("Payment", "Fee")), later)
    assert (rows["event"].to_list(), reading.rows_skipped) == (["refund"], 1)
    assert "Type Cashback" in reading.rejects["reason"][0]


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("Currency ISO Code", ("USD", "JPY")),
        ("Presentment Currency", ("usd", "jpy")),
        ("Divisa", ("USD", "JPY")),
        ("TXN_CCY", ("840", "392")),
    ],
)
def test_yen_are_not_summed_as_dollars(guessed, name, codes):
    _, rows, reading = guessed(export(**{name: sides(*codes)}))
    assert set(rows["currency"]) == {"USD"}
    assert reading.rejects["reason"].to_list() == [f"{name} JPY has no rate in file.rates"] * 4


@pytest.mark.parametrize(
    "columns",
    [
        {"amount": ["900"], "currency": ["JPY", "EUR"], "amount_usd": ["7.50"]},
        {"amount": ["900"], "Currency": ["JPY", "EUR"], "Billing__Amount": ["7.50"]},
        {"amount": ["7.50"], "Local__Amount": ["900"], "Local__Currency": ["JPY", "EUR"]},
        {"amount": None, "Converted__Amount": ["7.50"], "Currency": ["JPY", "EUR"]},
    ],
)
def test_a_converted_amount_is_not_converted_again(guessed, columns):
    assert guessed(export(**columns))[1]["amount"].to_list() == [7.5] * ROWS


def test_a_report_with_typed_records_in_minor_units(guessed):
    body = export(
        id=None,
        amount=None,
        Transaction__ID=lambda row: f"X{row}",
        Gross__Transaction__Amount=lambda row: 1025 + row,
        Gross__Transaction__Currency=["EUR"],
    ).splitlines()
    lines = ["RH,2026/05/22 02:00:00,A", f"CH,{body[0]}", *(f"SB,{line}" for line in body[1:])]
    _, rows, reading = guessed("\n".join([*lines, "SB,2026-05-21", "SF,24", "SC,24", "FF,24"]))
    assert (len(rows), rows["amount"][0], reading.rows_skipped) == (ROWS, 10.25, 3)
    assert reading.rejects["line"].to_list() == [27]


@pytest.mark.parametrize(
    ("columns", "utc"),
    [
        ({"Created__Timezone": ["PDT"]}, time(15, 15)),
        ({"tz": ["Asia/Tokyo"]}, time(23, 15)),
        ({"UTC__Offset": ["+05:30"]}, time(2, 45)),
        ({"Time__Zone": ["Central Time (US & Canada)"]}, time(13, 15)),
        ({"Customer__Timezone": ["PDT"]}, time(8, 15)),
        ({"time": ["2026-05-20T08:15:00Z"], "timezone": ["PDT"]}, time(8, 15)),
        (
            {"time": None, "TRAN_DATE": [20260520], "TRAN_TIME": [1530, 91500, 134500]},
            time(0, 15, 30),
        ),
        ({"time": None, "TRAN_DATE": [20260520], "TRAN_TIME": [1530, 915, 5]}, time(15, 30)),
    ],
)
def test_times(guessed, columns, utc):
    rows = guessed(export(**columns))[1]
    assert (len(rows), rows["occurred_at"][0].time()) == (ROWS, utc)


def test_a_night_of_early_times_is_read_like_the_days_before(read):
    def day(*clocks):
        return export(len(clocks), time=["20260520"], clock=clocks)

    columns = {"time": ["time", "clock"], "entities": []}
    formats = read(day(91500, 134500), columns=columns).formats
    assert read(day(1530), formats, columns=columns).rows["occurred_at"][0].time() == time(
        0, 15, 30
    )


def test_int96_is_utc_unless_the_settings_say_otherwise(read):
    buffer = io.BytesIO()
    table = pa.table({"id": ["a"], "time": [START], "amount": [1.5]})
    pq.write_table(table, buffer, use_deprecated_int96_timestamps=True)
    settings = {"timezone": "Asia/Seoul", "columns": {"card": [], "entities": []}}
    assert read(buffer.getvalue(), **settings).rows["occurred_at"][0].hour == 8
    local = read(buffer.getvalue(), file={"timezone": "Asia/Seoul"}, **settings)
    assert local.rows["occurred_at"][0].hour == 23


def sheet_of(rows, **options):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "hh:mm", **options}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        sheet.write(0, len(rows[0]), "Lookup")
        sheet.write_formula(1, len(rows[0]), "=Nothing", None, "#NAME?")
    return buffer.getvalue()


def test_a_1904_workbook_with_an_error_in_an_unused_column(guessed):
    rows = [["Date", "Time", "Amount"], [START.date(), START.time(), 5.5]]
    instants = guessed(sheet_of(rows, date_1904=True))[1]["occurred_at"]
    assert instants.to_list() == [START.replace(tzinfo=UTC)]


def test_a_cell_of_text_does_not_change_the_numbers_beside_it(read):
    header, amounts = ["id", "time", "amount"], [1.125, "1,50", 2000, "1.250"]
    rows = [[f"p{row}", str(START), amount] for row, amount in enumerate(amounts)]
    records = json.dumps([dict(zip(header, row, strict=True)) for row in rows])
    for content in (sheet_of([header, *rows]), records):
        reading = read(content, columns={"card": [], "entities": []})
        assert reading.rows["amount"].to_list() == [1.125, 1.5, 2000, 1250]


def test_words_for_nothing_are_no_card_and_no_id(guessed):
    _, rows, _ = guessed(export(card=["NULL", "\\N", "N/A", "k1"]))
    assert rows["card_id"].to_list() == [None, None, None, "k1"] * 6
    assert guessed(export(), export(2, id=["p1", "NULL"]))[2].rejects.rows() == [(3, "id is blank")]


def test_a_small_sample_with_its_header_again(guessed):
    assert len(guessed(export(2) + export(0) + "Total,,21.50,\n")[1]) == 2


def test_a_sample_with_no_header_is_told_so(guessed):
    with pytest.raises(Refused, match="no header row"):
        guessed(export().split("\n", 1)[1])


@pytest.mark.parametrize(
    ("columns", "role", "expected"),
    [
        ({"card": None, "Tarjeta": lambda r: f"411111******11{r % 7}1"}, "card", ("Tarjeta",)),
        ({"card": None, "番号": lambda r: f"XXXX-XXXX-XXXX-10{r % 7}0"}, "card", ("番号",)),
        ({"card": None, "ENTITY_ID": ["u1", "u2"], "bin": BINS}, "card", ("ENTITY_ID",)),
        ({"card": None, "card_brand": ["visa", "amex", "jcb"], "bin": BINS}, "card", ()),
        ({"card": ["Visa", "Amex"]}, "card", ()),
        ({"id": None, "Order__Code": lambda row: f"ORD-{row}"}, "id", ("Order Code",)),
        ({"id": None, "Belegnummer": lambda row: f"B-{row * 7919 % 1000}"}, "id", ("Belegnummer",)),
        ({"id": None, "Zeile": range(ROWS)}, "id", ()),
        ({"id": None, "Titular": lambda row: f"123.456.7{row:02}-09"}, "id", ()),
        ({"EVENT_LABEL": sides(0, 1)}, "label", "EVENT_LABEL"),
        ({"Clase": sides("legítima", "fraude")}, "label", "Clase"),
        ({"isFlaggedFraud": sides(0, 1)}, "label", None),
        ({"amount": None, "Kwota": ["12,50", "3,99"]}, "amount", "Kwota"),
        ({"signed_up": lambda row: START - timedelta(9 * row)}, "times", ("signed_up",)),
        ({"shipped": lambda row: START + timedelta(9 * row)}, "times", ()),
        ({"birth_date": lambda row: START - timedelta(400 * row)}, "times", ()),
    ],
)  # fmt: skip
def test_a_column_is_known_by_its_name_or_its_values(guessed, columns, role, expected):
    found, rows, _ = guessed(export(**columns))
    assert (getattr(found, role), len(rows)) == (expected, ROWS)
    assert rows["is_fraud"].sum() == (4 if found.label else 0)


@pytest.mark.parametrize(
    "columns",
    [
        {"USER_DOCUMENT": [20000000011, 20000000922]},
        {"Steuernummer": [86095742719, 47036892816]},
        {"Titular": ["123.456.789-09", "987.654.321-00"]},
        {"Konto": ["DE02120300000000202051", "NL91ABNA0417164300"]},
        {"Kontakt": ["+49 30 901820", "+44 20 7946 0000"]},
    ],
)
def test_personal_numbers_are_left_out(guessed, columns):
    assert guessed(export(**columns))[0].stored == {}
