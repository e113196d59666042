"""However a file is saved, it gives the same rows, and a broken row costs only itself."""

import bz2
import gzip
import io
import json
import lzma
import uuid
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from fraud_core.errors import Refused
from fraud_core.intake.header import TableRequest
from fraud_core.intake.readers import delimited, text
from fraud_core.intake.tables import read_table
from fraud_core.privacy import card_token
from fraud_core.settings.data import File
from tests.intake.samples import HEADER, KEY, ROWS, VISA, as_csv, stored, with_columns

CLEAN = as_csv()
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
TYPED = [
    [id, datetime.fromisoformat(at), int(card) if card else None, shop, float(amount), int(fraud)]
    for id, at, card, shop, amount, fraud in ROWS
]


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def parquet(**types):
    buffer = io.BytesIO()
    pl.DataFrame(TYPED, HEADER, orient="row").cast(types).write_parquet(buffer)
    return buffer.getvalue()


def json_lines(rows):
    return "".join(
        json.dumps(dict(zip(HEADER, row, strict=True)), default=str) + "\n" for row in rows
    )


SAVED = {
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "all quoted": as_csv(quoting=1),
    "CRLF": as_csv(lineterminator="\r\n"),
    "CR": as_csv(lineterminator="\r"),
    "no last line end": CLEAN.rstrip(),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")},
    "title": 'Report,,\nFrom 1 March; all "shops\n\n' + CLEAN,
    "Excel's hint": "sep=;\n" + as_csv(delimiter=";"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "totals": CLEAN + "Total,,,,1223.55,1\n",
    "short totals": CLEAN + "Total: 3 rows\n",
    "header again": as_csv(ROWS[:1]) + as_csv(ROWS[1:]),
    "other order": as_csv([row[::-1] for row in ROWS], HEADER[::-1]),
    "other spelling": as_csv(header=["ID", " Time ", "CARD", "Merchant_", "Amount", "Fraud?"]),
    "new column": as_csv([[*row, "x"] for row in ROWS], [*HEADER, "Fee (EUR, net)"], delimiter=";"),
    "delimiter ends rows": as_csv([[*row, ""] for row in ROWS]),
    "delimiter ends header": as_csv(header=[*HEADER, ""]),
    "spaces after commas": as_csv(quoting=1).replace('","', '", "'),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "fast bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(**{"day.csv": CLEAN, "__MACOSX/._day.csv": "x"}),
    "Parquet": parquet(),
    "Parquet in a zip": zipped(a=parquet()),
    "Parquet with floats": parquet(card=pl.Float64, amount=pl.Float32, fraud=pl.Float64),
    "Parquet with others": parquet(
        card=pl.Decimal(20, 2), amount=pl.Decimal(10, 2), fraud=pl.Boolean,
        merchant=pl.Categorical, id=pl.Binary, time=pl.Datetime("ns", "UTC"),
    ),
    "xlsx": workbook(day=[HEADER, *TYPED]),
    "xlsx further in": workbook(day=[[], *([None, None, *row] for row in (HEADER, *TYPED))]),
    "xlsx of text": workbook(day=[HEADER, *ROWS]),
    "xlsx report": workbook(
        about=[["Notes"]], day=[[], ["Report"], HEADER, *TYPED, [], ["", "Total", "", "", 1223.55]]
    ),
    "JSON Lines": json_lines(TYPED),
    "JSON Lines in UTF-16": json_lines(TYPED).encode("utf-16"),
    "JSON array": json.dumps(RECORDS),
    "JSON array, indented": json.dumps(RECORDS, indent=2),
    "JSON array, a record a line": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
    "JSON answer": json.dumps({"object": "list", "data": RECORDS, "has_more": False}),
    "spare delimiters end header": as_csv(header=[*HEADER, *[""] * 6]),
    "spare delimiters end rows": as_csv([[*row, "", "", ""] for row in ROWS]),
    "trailer": CLEAN + "TRAILER,3\n(3 rows)\n",
    "padded trailer": CLEAN + "TRAILER,3,,,1223.55,\n",
    "typed records": "FH,01\n" + as_csv([["D", *row] for row in ROWS], ["H", *HEADER]) + "FT,3\n",
    "JSON Lines of text": json_lines(ROWS),
}  # fmt: skip


def test_clean_file(read):
    assert stored(read(CLEAN, name="a[1].csv"))[0] == {
        "transaction_id": "000123",
        "occurred_at": datetime(2026, 3, 14, 9, 30, tzinfo=UTC),
        "business_day": date(2026, 3, 14),
        "amount": 1234.56,
        "card_id": card_token(VISA, KEY),
        "approved": True,
        "is_fraud": False,
        "merchant": "Café Müller",
    }


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_rows(read, form):
    for columns in ({}, {"id": []}):
        reading = read(SAVED[form], name="a[1]*.csv", columns=columns)
        assert reading.rejects.is_empty()
        assert stored(reading) == stored(read(CLEAN, columns=columns))


@pytest.mark.parametrize(
    ("shop", "encoding"),
    [("Café", "cp1252"), ("Łódź", "cp1250"), ("Пятёрочка", "cp1251"), ("ローソン", "cp932")],
)
def test_a_code_page_is_named_and_never_guessed(read, shop, encoding):
    content = with_columns(merchant=["shop"] * 500 + [shop]).encode(encoding)
    assert read(content, file={"encoding": encoding}).rows["merchant"][-1] == shop
    with pytest.raises(Refused, match=r"not utf-8 text.*file\.encoding"):
        read(content)


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_code_page_is_not_forced_on_a_unicode_file(read, saved_as):
    content = with_columns(merchant=["shop", "Café"]).encode(saved_as)
    assert read(content, file={"encoding": "cp1252"}).rows["merchant"][-1] == "Café"


def test_a_byte_order_mark_is_no_part_of_the_text(read):
    content = json_lines(ROWS).encode("utf-8-sig")
    assert stored(read(content, file={"encoding": "utf-8"})) == stored(read(CLEAN))


@pytest.mark.parametrize("block", [text.BLOCK, 70])
@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("9,2026-03-14 09:30:00,c,shop,1,234.50,0", "has 7 fields"),
        ("9,2026-03-14 09:30:00,c", "has 3 fields"),
        ('9,2026-03-14 09:30:00,c,"shop,5.50,0', "quotation mark"),
        ('9,2026-03-14 09:30:00,c,shop,5.50,"0', "quotation mark"),
        ("9,2026-03-14 09:30:00,c,sh\0op,5.50,0", "NUL"),
        (f"9,2026-03-14 09:30:00,c,{'x' * 600},5.50,0", "longer than"),
        (",2026-03-14 09:30:00,c,shop,5.50,0", "id is blank"),
        ("9,soon,c,shop,5.50,0", "time is blank or not"),
        ("9,,c,Total,5.50,0", "time is blank or not"),
        ("9,2026-03-14 09:30:00,4.11111E+15,shop,5.50,0", "lost digits"),
        ("9,2026-03-14 09:30:00,c,shop,5.50,maybe", "file.fraud_values"),
    ],
)
def test_a_bad_row_costs_only_itself(read, monkeypatch, block, row, reason):
    monkeypatch.setattr(text, "BLOCK", block)
    good = with_columns(merchant=["two\nlines", 'a 5" nail', "Total"])
    for content, line in (
        (f"Title\n{good}\n{row}", 8),
        (good.replace("\n2,", f"\n{row}\n2,"), 5),
        (good.replace("\n0,", f"\n{row}\n0,"), 2),
    ):
        reading = read(content)
        assert reading.rows["merchant"].to_list() == ["two\nlines", 'a 5" nail', "Total"]
        assert reading.rejects["line"].to_list() == [line]
        assert reason in reading.rejects["reason"][0]


def test_a_last_row_with_only_a_sum_is_skipped(read):
    assert read(CLEAN + ",,,,1223.55,\n").rows_skipped == 1


def test_two_stray_quotes_do_not_swallow_the_rows_between(read):
    content = with_columns(merchant=["OPEN", "b", "c", "CLOSE"])
    reading = read(content.replace("OPEN", '"a').replace("CLOSE", 'd"'))
    assert reading.rows["merchant"].to_list() == ["b", "c", 'd"']
    assert reading.rejects["line"].to_list() == [2]


def test_a_file_of_broken_rows_is_given_up_on(read, monkeypatch):
    monkeypatch.setattr(delimited, "_MAX_BROKEN", 10)
    with pytest.raises(Refused, match="50 rows do not have"):
        read(CLEAN + "x\n" * 50)


def test_first_quote_comes_late(read):
    rows = read(with_columns(merchant=["shop"] * 30_000 + ["a, b"])).rows
    assert rows.select("line", "merchant").row(-1) == (30_002, "a, b")


def test_text_stays_text(read):
    ids = ["9000000000000000001", "9000000000000000002", "000123", "123"]
    cards = ["8000000000000000001", "8000000000000000002", "", "596.0"]
    content = with_columns(id=ids, card=cards, kind=["0742", "NA", "NULL", ""])
    rows = read(content, columns={"categorical": ["kind"]}).rows
    assert rows["transaction_id"].to_list() == ids
    assert rows["card_id"].n_unique() == 4
    assert rows["card_id"][2:].to_list() == [None, "596"]
    assert rows["kind"].to_list() == ["0742", "NA", "NULL", None]


def test_a_spreadsheet_does_not_change_an_id(read):
    ids = ["1,000", "2.000", "3.0", '="004"', "'005", "\ufeff6"]
    shops = ["Cafe\u0301\u00a0X", "10.200.100.100", "1.234.567", "a", "a", "a"]
    rows = read(with_columns(id=ids, merchant=shops)).rows
    assert rows["transaction_id"].to_list() == ["1000", "2000", "3", "004", "005", "6"]
    assert rows["merchant"][:3].to_list() == ["Café X", "10.200.100.100", "1234567"]


def test_long_ids_in_typed_files(read):
    rows = [[9000000000000000001 + n, *TYPED[0][1:]] for n in range(2)]
    ids = read(json_lines(rows) + "{broken\n[1]\n")
    assert ids.rows["transaction_id"].to_list() == [str(row[0]) for row in rows]
    assert ids.rejects["line"].to_list() == [3, 4]
    assert read(workbook(day=[HEADER, *rows])).rejects["reason"].str.contains("lost").sum() == 2
    cut = [["1", TYPED[0][1], 4111111111111110, *TYPED[0][3:]]]
    assert read(workbook(day=[["Report"], HEADER, *cut])).rejects["line"].to_list() == [3]


def test_typed_numbers_need_no_decimal_mark(read):
    rows = [[*TYPED[0][:4], 1.234, 0]]
    for content in (json_lines(rows), workbook(day=[HEADER, *rows])):
        assert read(content, formats={"file.decimal": ","}).rows["amount"][0] == 1.234


def test_parquet_with_an_offset_for_a_zone_uuids_and_wide_decimals(read):
    id, at = uuid.UUID(int=2**127), datetime.fromisoformat("2026-03-14 15:00+05:30")
    buffer = io.BytesIO()
    amounts = pa.array([Decimal("57.16")], pa.decimal256(76, 38))
    columns = {"id": pa.array([id.bytes], pa.uuid()), "time": [at], "amount": amounts}
    pq.write_table(pa.table(columns), buffer)
    rows = read(buffer.getvalue(), columns={"card": [], "entities": []}).rows
    assert rows["transaction_id", "occurred_at", "amount"].rows() == [(str(id), at, 57.16)]


def test_a_sample_takes_only_the_first_rows_of_parquet(tmp_path):
    (tmp_path / "day").write_bytes(parquet())
    cells = read_table(
        tmp_path / "day", TableRequest("file", File(), 1, max_rows=2), tmp_path
    ).cells
    assert cells["id"].to_list() == ["000123", "123"]


def test_a_cell_with_an_error_is_not_called_damage(read):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write_formula(1, 3, "=-Shop", None, "#NAME?")
    with pytest.raises(Refused, match="cell shows an error"):
        read(buffer.getvalue())


def test_typed_date_and_time_columns(read):
    header, row = ["id", "day", "clock", "amount"], [1, date(2026, 3, 14), time(9, 30), Decimal(5)]
    buffer = io.BytesIO()
    pl.DataFrame([row], header, orient="row").write_parquet(buffer)
    for content in (buffer.getvalue(), workbook(day=[header, row])):
        rows = read(content, columns={"time": ["day", "clock"], "card": [], "entities": []}).rows
        assert rows["occurred_at"][0] == datetime(2026, 3, 14, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("content", [as_csv([]), workbook(day=[HEADER])], ids=["csv", "xlsx"])
def test_header_alone_reads_as_no_rows(read, content):
    for columns in ({}, {"id": []}):
        reading = read(content, columns=columns)
        assert reading.rows_read == 0
        assert reading.rows.schema == read(CLEAN).rows.schema


REFUSALS = {
    "is empty": "",
    "no column 'amount'.*'value'": CLEAN.replace("amount", "value"),
    "no header row": CLEAN.split("\n", 1)[1],
    "no header row with": bytes(range(1, 128)) * 9,
    "2 columns called 'amount'": as_csv([], [*HEADER, "amount"]),
    "more than 2,000 columns": as_csv([], [*HEADER, *map(str, range(2000))]),
    "line is longer": CLEAN + "x" * 1_100_000,
    "damaged": gzip.compress(CLEAN.encode())[:-20],
    "damaged or": parquet()[:-20],
    "damaged or incomplete": SAVED["xlsx"][:-40],
    "is damaged": SAVED["bzip2"][:20] + b"x" * 200,
    "over the limit": workbook(day=[HEADER, *[[]] * 20_000, [None] * 16_000 + ["x"]]),
    "holds 2 files": zipped(a=CLEAN, b=CLEAN),
    r"file\.sheet": workbook(a=[HEADER, *ROWS], b=[HEADER, *ROWS]),
    "not valid JSON": SAVED["JSON array"][:-20],
    "starts with data": CLEAN.split("\n", 1)[1],
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_the_cause(read, message):
    with pytest.raises(Refused, match=message) as refusal:
        read(REFUSALS[message])
    assert VISA not in str(refusal.value)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(a=data)], ids=["gzip", "zip"])
def test_the_size_limit_is_on_the_unpacked_file(read, pack):
    with pytest.raises(Refused, match=r"file\.max_gigabytes"):
        read(pack(CLEAN.encode() + b"\n" * 3_000_000), file={"max_gigabytes": 0.001})
