import pytest
from pydantic import ValidationError

from tests.intake.samples import HEADER, ROWS, VISA, as_csv, settings, with_columns


def test_an_id_and_a_card_from_several_columns(read, labels):
    content = with_columns(id=["a|b", "a", "a"], part=["c", "b|c", ""], card=[VISA, "", "x"])
    columns = {"id": ["id", "part"], "card": ["card", "part"]}
    rows = read(content, columns=columns).rows
    assert rows["transaction_id"].n_unique() == 3
    assert rows["card_id"][0].endswith("_1111|c")
    label = labels("part,id\nb|c,a\n", columns=columns).rows
    assert label["transaction_id"][0] == rows["transaction_id"][1]


def test_keep_skips_rows_before_judging_them(read):
    content = with_columns(mode=["Live", "LIVE ", "Test", ""], amount=["1", "2", "bad", "4"])
    reading = read(content, file={"keep": {"mode": ["Live"]}})
    assert (len(reading.rows), reading.rows_skipped, len(reading.rejects)) == (2, 2, 0)


def test_approved(read):
    content, columns = with_columns(ok=["Approved", "0", "00", "Done", ""]), {"approved": "ok"}
    reading = read(content, columns=columns)
    assert reading.rows["approved"].to_list() == [True, False, True]
    assert "file.approved_values" in reading.rejects["reason"][0]
    reading = read(content, columns=columns, file={"approved_values": ["done"]})
    assert reading.rows["approved"].to_list() == [False, False, False, True]


def test_label_column(read):
    reading = read(with_columns(fraud=["0", "Yes", "TRUE", "", "1.0", "no"]))
    assert reading.has_labels
    assert reading.rows["is_fraud"].to_list() == [False, True, True, False, True, False]
    mapped = read(with_columns(fraud=["CB", "ok"]), file={"fraud_values": ["cb"]})
    assert mapped.rows["is_fraud"].to_list() == [True, False]


def test_a_blank_label_column_is_no_label_column(read):
    assert not read(with_columns(fraud=["", " ", "NULL"])).has_labels
    assert not read(as_csv([row[:-1] for row in ROWS], HEADER[:-1])).has_labels


def test_ids_made_from_content(read):
    def ids(rows):
        return read(as_csv(rows), columns={"id": []}).rows["transaction_id"].to_list()

    first, second, again = ids([ROWS[0], ROWS[1], ROWS[0]])
    assert len({first, second, again}) == 3
    assert ids([[*ROWS[1][:-1], ""], ROWS[0]]) == [second, first]
    for place, value in ((1, "2026-03-14 09:30:01"), (2, "597"), (3, "Bar"), (4, "1234.57")):
        assert ids([[*ROWS[0][:place], value, *ROWS[0][place + 1 :]]]) != [first]
    # Stored rows carry these ids, so no release may change them.
    assert second == "2026-03-14-fkgkrgschhesapqd-1"


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"numeric": ["Merchant"]}, "both be stored as merchant"),
        ({"categorical": ["FRAUD"]}, "gives the model the answer"),
        ({"entities": ["card"]}, "only as card"),
        ({"numeric": ["%"]}, "cannot name"),
        ({"numeric": [f"v{number}" for number in range(1000)]}, "do not fit"),
        ({"time": []}, "at least 1"),
    ],
)
def test_columns_that_cannot_work_are_refused(columns, message):
    with pytest.raises(ValidationError, match=message):
        settings(columns)


def test_reserved_names_step_aside(read):
    rows = read(with_columns(Weight=["2"]), columns={"numeric": ["Weight"]}).rows
    assert rows["weight_value"][0] == 2
