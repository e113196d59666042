"""The night: scores, the ledger and retention, and all of its steps in one process."""
