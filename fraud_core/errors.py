"""Failures that a person can put right. Each message names the cause and the remedy."""


class FraudError(Exception):
    """Shown as its message alone, with no traceback."""


class DatabaseFailed(FraudError):
    """PostgreSQL could not be reached, or could not finish."""


class Refused(FraudError):
    """A whole file is refused, and nothing of it is stored."""


class CannotTrain(FraudError):
    """The stored data does not yet hold enough to learn from."""


class NoModel(FraudError):
    """Transactions wait, because no model in service can score them."""
