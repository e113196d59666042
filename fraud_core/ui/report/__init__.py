"""The report: one HTML page, made to be forwarded."""
