"""When the nightly checks call for a person or a retraining."""

from fraud_core.settings.section import Section


class Monitoring(Section):
    pass
