"""Each query's new rows are loaded as a file of transactions or labels would be."""

import io
import logging
import tempfile
from datetime import date
from pathlib import Path

import polars as pl

from fraud_core.errors import FraudError
from fraud_core.intake import label_file, transaction_file
from fraud_core.intake.query import SEEN, Fetcher, Window
from fraud_core.jobs.loading import batches, secrets
from fraud_core.jobs.loading.batches import Delivery
from fraud_core.jobs.loading.chargebacks import store_labels
from fraud_core.jobs.loading.ingest import store_transactions, today
from fraud_core.store import files, nights, query_windows
from fraud_core.store.database import Transaction
from fraud_core.store.files import Batch
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


def load_query(
    workspace: Workspace,
    name: str,
    history: bool = False,
    accept: bool = False,
    again: date | None = None,
) -> Batch | None:
    """None if there are no new transactions. `again` takes every row from that day, read or not."""
    settings = workspace.settings
    if not (query := settings.queries.get(name)):
        raise FraudError(f"There is no [queries.{name}] in fraud.toml.")
    columns, ids = (label_file if query.labels else transaction_file).columns_read(settings)
    # The rows may hold card numbers, so their file has no name, and goes when the process does.
    with batches.arrival(workspace) as tx, tempfile.TemporaryFile(dir=workspace.state) as file:
        key = secrets.checked_card_key(workspace, tx)
        fetcher = Fetcher(name, query, columns, ids, key, settings.file.max_gigabytes)
        fetched = fetcher.fetch(_window(tx, name), file, today(settings), again)
        log.info(
            "%s: %s rows in the window, %s new", name, f"{fetched.rows:,}", f"{fetched.new_rows:,}"
        )
        batch = None
        # Like a file with only a header, a query with no new labels says that none were reported.
        if fetched.new_rows or query.labels:
            kind: files.Kind = "labels" if query.labels else "history" if history else "daily"
            # A later batch of the same name settles a refusal. An empty one is news each day.
            news = "" if fetched.new_rows else f", nothing new by {nights.days(tx).last_day}"
            file.seek(0)
            delivery = Delivery(
                Path(f"/dev/fd/{file.fileno()}"),
                kind,
                f"{name} (query{news})",
                history,
                accept,
                is_by_hand=bool(again),
                is_restated=bool(again),
                command=f"fetch {name}",
            )
            loader = store_labels if query.labels else store_transactions
            batch = batches.load(workspace, tx, delivery, loader)
            if accept and batch.status == "unmatched":
                batch = batches.accept_unmatched(workspace, tx, batch)
        # After a refusal the window stays, so that the next run offers those rows again.
        if not batch or batch.status != "refused":
            _save_window(tx, name, fetched.next_window)
    return batch and batches.raise_problem(batch)


def _window(tx: Transaction, name: str) -> Window:
    if stored := query_windows.get(tx, name):
        return Window(stored.start, stored.columns, pl.read_ipc(io.BytesIO(stored.seen)))
    return Window(None, [], pl.DataFrame(schema=SEEN))


def _save_window(tx: Transaction, name: str, window: Window) -> None:
    seen = window.seen.write_ipc(None, compression="zstd").getvalue()
    query_windows.save(tx, name, query_windows.StoredWindow(window.start, window.columns, seen))
