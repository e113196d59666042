"""A night begins, and every transaction that awaits a score gets one."""

from fraud_core.jobs import month_end, timekeeping
from fraud_core.jobs.history import by_night
from fraud_core.jobs.night.scorer import Scorer, usable_champion
from fraud_core.store import blocks, nights, parts, statements
from fraud_core.workspace import Workspace

SHARD_ROWS = 500_000


def score_pending(workspace: Workspace) -> int:
    return score_shard(workspace, [part for shard in plan_scoring(workspace) for part in shard])


def plan_scoring(workspace: Workspace) -> list[list[int]]:
    """Begin the night of all that has arrived, and share its parts out, oldest first."""
    with workspace.transaction() as tx:
        tx.lock("arrivals")
        if parts.count_unscored(tx):
            usable_champion(tx, workspace.settings)
        cutoff = nights.cutoff_now(tx)
        if cutoff.batch_id > nights.position(tx)[1].batch_id:
            blocks.stamp(tx, cutoff)
        timekeeping.begin_night(tx, cutoff)
        due = parts.due(tx)
    shards: list[list[int]] = []
    room = 0
    for part in due:
        if part.transactions > room:
            shards.append([])
            room = SHARD_ROWS
        shards[-1].append(part.part_id)
        room -= part.transactions
    return shards


def score_shard(workspace: Workspace, part_ids: list[int]) -> int:
    """Score these parts, a day to a transaction. Returns how many transactions that was."""
    if not part_ids:
        return 0
    with workspace.transaction() as tx:
        due = parts.due(tx, part_ids)
    month_end.book_verdicts(workspace)
    scorer, scored = Scorer(workspace.settings), 0
    for together in by_night(due):
        with workspace.transaction() as tx:
            if claimed := parts.claim(tx, [part.part_id for part in together]):
                scored += scorer.score(tx, claimed)
                statements.book(tx, "scoring")
    return scored
