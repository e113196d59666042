"""Nights, what each knew, maturity and label coverage: the only rule of time."""
