from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from fraud_core.jobs.night.bookkeeping import update_ledger
from fraud_core.store import ledger
from tests.conftest import sql
from tests.review.desk import Row, alert_of, configure, connect, report, savings, score, statuses

REVIEWERS = 20


def two_alerts_a_card(cards, prefix="t"):
    return [
        Row(f"{prefix}{n}", 100 + n, card=f"{prefix}-card{n % cards}") for n in range(2 * cards)
    ]


def test_twenty_connections_claiming_at_once_get_twenty_different_cards(workspace, new_login):
    score(workspace, 1, *two_alerts_a_card(REVIEWERS))
    login, together = new_login(), Barrier(REVIEWERS, timeout=120)

    def claim(number):
        with connect(login, autocommit=number % 2 == 0) as run:
            together.wait()
            cards = [row.card_id for row in run("SELECT * FROM claim_next_card()")]
            together.wait()  # half of the claims are still uncommitted, and held up nobody
            return cards

    with ThreadPoolExecutor(REVIEWERS) as pool:
        claims = list(pool.map(claim, range(REVIEWERS)))
    assert sorted(claims) == sorted([f"t-card{n}"] * 2 for n in range(REVIEWERS))


def test_no_verdict_is_lost_among_twenty_reviewers_and_a_running_night(workspace, new_login):
    workspace = configure(workspace, "[review]\ndaily_capacity = 1000\n")
    rows = two_alerts_a_card(150)
    score(workspace, 1, *rows)
    login, together = new_login(), Barrier(REVIEWERS + 1, timeout=120)

    def review(_):
        with connect(login) as run:
            together.wait()
            while claimed := run("SELECT card_id FROM claim_next_card()"):
                run("SELECT resolve_card(%s, 'fraud')", claimed[0].card_id)

    with ThreadPoolExecutor(REVIEWERS) as pool:
        reviewing = pool.map(review, range(REVIEWERS))
        together.wait()
        for number in range(5):
            score(workspace, 1, Row(f"quiet {number}", probability=0))
        list(reviewing)

    assert sql(workspace, "SELECT count(*) FROM fraud.verdicts") == [(len(rows),)]
    assert savings(workspace).confirmed_savings == sum(row.amount - 5 for row in rows)
    update_ledger(workspace)
    assert savings(workspace).confirmed_savings == sum(row.amount - 5 for row in rows)


def test_an_uncommitted_verdict_does_not_beat_an_earlier_chargeback(workspace, new_login):
    score(workspace, 1, Row("slow"))
    with connect(new_login(), autocommit=False) as run:
        run("SELECT resolve_alert(%s, 'fraud')", alert_of(workspace, "slow"))
        report(workspace, "slow", dated=1)
        run("COMMIT")
    assert savings(workspace).confirmed_savings == -5


def test_an_uncommitted_verdict_holds_up_no_night_and_is_counted_when_committed(
    workspace, new_login
):
    workspace = configure(workspace, "[review]\ndaily_capacity = 2\nexpire_days = 1\n")
    score(workspace, 1, Row("slow"), Row("other", 50))
    impatient = f"ALTER DATABASE {workspace.external_url.rsplit('/', 1)[1]} SET lock_timeout = '5s'"
    sql(workspace, impatient)
    with connect(new_login(), autocommit=False) as run:
        run("SELECT resolve_alert(%s, 'fraud')", alert_of(workspace, "slow"))
        score(workspace, 1, Row("better", 900), Row("good", 800))
        report(workspace, "slow")
        score(workspace, 5, Row("quiet", probability=0))
        with workspace.transaction() as tx:
            ledger.mark_changed(tx, [savings(workspace).business_day])
            ledger.store_tallies(tx)
            run("COMMIT")
    assert statuses(workspace) == {"slow": "fraud", "better": "expired"} | dict.fromkeys(
        ["good", "other"], "overflow"
    )
    assert savings(workspace).confirmed_savings == 95
