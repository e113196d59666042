from datetime import UTC, datetime

import pytest

from fraud_core.errors import Refused
from fraud_core.intake.label_file import read_labels
from tests.intake.samples import KEY, settings, stored

REPORT = """Dispute report;;;;

Payment;Type;Reason;Opened;Fee
a;Chargeback;Fraudulent;14.03.2026;15,00
b;Chargeback;Not received;14.03.2026;15,00
;Fee;;14.03.2026;2,00
c;Chargeback;Won;15.03.2026;0,00
Total;;;;32,00
"""
MAPPING = {
    "id": "Payment",
    "reported_at": "Opened",
    "is_fraud": "Reason",
    "fraud_values": ["fraudulent"],
    "genuine_values": ["won"],
    "keep": {"Type": "Chargeback"},
}


@pytest.mark.parametrize(
    "content",
    ["transaction_id\n007\n", "Chargebacks\n\nTransaction ID\r\n007\r\n\r\nTotal", "id\n007"],
)
def test_ids_alone_are_frauds(labels, content):
    expected = [{"transaction_id": "007", "is_fraud": True, "reported_at": None}]
    assert stored(labels(content)) == stored(labels(content.encode("utf-16"))) == expected


def test_verdicts_and_dates(labels):
    reading = labels(
        "reported_at,is_fraud,transaction_id,note\n"
        "2026-03-14,no,a,\n,1,b,\nsoon,1,c,\n2026-03-14,,d,\n2026-03-14,1,,\n",
        timezone="Europe/Berlin",
    )
    assert reading.rows.drop("line").rows() == [
        ("a", False, datetime(2026, 3, 13, 23, tzinfo=UTC)),
        ("b", True, None),
    ]
    assert reading.rejects["line"].to_list() == [4, 5, 6]


def test_a_mixed_report(labels):
    reading = labels(REPORT, labels=MAPPING)
    assert reading.rows["line", "transaction_id", "is_fraud"].rows() == [
        (4, "a", True),
        (7, "c", False),
    ]
    assert (reading.rows_skipped, reading.formats) == (3, {"labels.day_first": True})


@pytest.mark.parametrize("reason", ["fraudulent.", "\uff26raudulent", "FRAUDULENT\0"])
def test_a_fraud_is_not_skipped_for_its_spelling(labels, reason):
    assert labels(REPORT.replace("Fraudulent", reason), labels=MAPPING).rows["is_fraud"].sum() == 1


def test_a_plain_file_still_loads_beside_a_mapping(labels):
    assert labels("transaction_id,is_fraud\na,0\n", labels=MAPPING).rows["is_fraud"][0] is False


@pytest.mark.parametrize(
    ("content", "mapping", "message"),
    [
        ("transaction_id,reason\na,fee\n", {}, "may not all be fraud"),
        ("transaction_id,fraud\na,0\n", {}, "may not all be fraud"),
        ("transaction_id,\na,0\n", {}, "may not all be fraud"),
        (REPORT, {"id": "Payment"}, "may not all be fraud"),
        (
            "transaction_id,is_fraud\n" + "a,\n" * 5,
            {"is_fraud": "is_fraud", "fraud_values": "x"},
            "blank",
        ),
        (REPORT, {}, r"labels\.id"),
        (REPORT.replace("Reason", "Why"), MAPPING, "no column 'Reason'"),
        ("transaction_id,reported_at\na,03/04/2026\n", {}, r"labels\.day_first"),
    ],
)
def test_refusals(labels, content, mapping, message):
    with pytest.raises(Refused, match=message):
        labels(content, labels=mapping)


def test_a_day_without_chargebacks(labels):
    assert labels("transaction_id,reported_at\n").rows_read == 0


def test_label_files_share_the_code_page_of_transaction_files(labels):
    content = "transaction_id\ncafé\n".encode("cp1252")
    assert labels(content, file={"encoding": "cp1252"}).rows["transaction_id"][0] == "café"


@pytest.mark.parametrize("wrap", ['{{"target": {}}}', "{}"])
def test_labels_by_id_in_json(labels, wrap):
    rows = labels(wrap.format('{"7": "No", "8": "Yes"}')).rows
    assert rows["transaction_id", "is_fraud"].rows() == [("7", False), ("8", True)]


SOURCES = {
    "warnings": {"id": "charge", "reported_at": "created", "is_fraud": True},
    "disputes": {"id": "charge", "reported_at": "created", "is_fraud": "reason"}
    | {"fraud_values": "fraudulent"},
}


@pytest.mark.parametrize(
    ("content", "source", "frauds"),
    [
        ('{"id": "w1", "charge": "a", "created": 1773572857, "type": "stolen"}', "warnings", 1),
        ("charge,created,reason\na,2026-03-14,fraudulent\nb,2026-03-14,late\n", "disputes", 1),
        (REPORT, "labels", 1),
        ("transaction_id\na\nb\n", "labels", 2),
    ],
)
def test_a_source_is_known_by_its_columns(labels, content, source, frauds):
    reading = labels(content, labels=MAPPING | {"sources": SOURCES})
    assert (reading.source, reading.rows["is_fraud"].sum()) == (source, frauds)


def test_a_source_is_known_by_the_name_of_its_file(tmp_path):
    path = tmp_path / "file"
    both = settings(labels={"sources": SOURCES | {"alerts": SOURCES["warnings"]}})

    def source(content, name):
        path.write_text(content)
        return read_labels(path, both, KEY, {}, tmp_path, name).source

    content = "charge,created\na,2026-03-14\n"
    assert source(content, "Alerts-14.csv") == source("[]", "alerts.json") == "alerts"
    for unnamed in (content, "[]"):
        with pytest.raises(Refused, match=r"'warnings', .*'alerts' alike"):
            source(unnamed, "14.csv")
    # Disputes that have lost their reason must not pass for warnings, which are all fraud.
    with pytest.raises(Refused, match=r"no column 'reason'.*labels\.sources\.disputes"):
        source(content, "disputes-14.csv")
