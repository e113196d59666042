"""Checks and drift, and the status, report and webhook that tell of them."""
