"""What a large list and a trial cost in CPU time, that of PostgreSQL included.

    python -m benchmarks.rule_costs [--cards 50000] [--days 10]

A day has about one transaction a card. The list has 100,000 values, of which 1,000 are real cards.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import psutil

from benchmarks.harness import scratch_workspace
from fraud_core.jobs.desk.list_editing import add_to_list
from fraud_core.jobs.desk.rule_editing import add_rule
from fraud_core.jobs.desk.rule_trial import try_rule
from fraud_core.jobs.night.score import score_pending
from fraud_core.local.simulation.traffic import simulate
from fraud_core.workspace import Workspace

SETTINGS = """
[columns]
id = "id"
time = "time"
amount = "amount"
card = "card"
entities = ["merchant"]

[costs]
per = "card"
"""
LISTED, REAL = 100_000, 1_000


@contextmanager
def measured(title: str, server: psutil.Process) -> Iterator[None]:
    def used() -> float:
        # A connection's time is added to the server's once its process has ended.
        time.sleep(1)
        times = server.cpu_times()
        return time.process_time() + times.children_user + times.children_system

    before = used()
    yield
    print(f"{title}: {used() - before:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=int, default=50_000)
    parser.add_argument("--days", type=int, default=10)
    options = parser.parse_args()
    rows = simulate(options.days + 2, options.cards).transactions.drop("fraud")
    days = rows["time"].dt.date()
    first, last = days[0], days[0] + timedelta(options.days - 1)
    with scratch_workspace(SETTINGS) as bench:
        bench.fraud("ingest", "--history", bench.file("old.parquet", rows.filter(days <= last)))
        workspace = Workspace.open(bench.folder)
        (pid_file,) = workspace.state.glob("**/postmaster.pid")
        server = psutil.Process(int(pid_file.read_text().split()[0]))

        def night(number: int, title: str) -> None:
            new = rows.filter(days == last + timedelta(number))
            bench.fraud("ingest", bench.file(f"{number}.parquet", new))
            with measured(f"Scoring {len(new):,} rows with no model, {title}", server):
                score_pending(workspace)

        night(1, "and no rule")
        real = rows["card"].unique().sort().head(REAL).to_list()
        others = [f"{4_000_000_000_000_000 + number}" for number in range(LISTED - REAL)]
        with measured(f"Adding {LISTED:,} cards to a list", server):
            add_to_list(workspace, "breach", [*real, *others], are_cards=True)
        add_rule(workspace, "breach", "alert", "card_id IN @breach")
        night(2, "and a rule on that list")
        for expression in ("card_id IN @breach AND amount > 50", "card_id.count_60m >= 4"):
            with measured(f"Trying {expression} on {options.days} days", server):
                try_rule(workspace, expression, "alert", first, last)


if __name__ == "__main__":
    main()
