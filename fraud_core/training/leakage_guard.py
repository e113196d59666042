"""Training refuses a user's column that gives the answer away."""

import json

from fraud_core.errors import CannotTrain
from fraud_core.features.aggregate import WINDOWS
from fraud_core.features.catalogue import describe
from fraud_core.features.leakage import leaking_columns
from fraud_core.settings import Settings
from fraud_core.settings.data import stored_name
from fraud_core.training.dataset import TrainingSet


def refuse_leaking_columns(data: TrainingSet, settings: Settings) -> None:
    features = describe(data.spec.model_dump()).values()
    shown_by = {feature.source: feature.name for feature in features if feature.source}
    # An entity is no feature itself. How busy it is tells its values apart, and uses no label.
    entities = [name for name, role in settings.columns.roles.items() if role == "entity"]
    shown_by |= {name: f"{name}.count_{WINDOWS[-1]}d" for name in entities}
    allowed = set(map(stored_name, settings.training.allow_giveaways))
    suspects = {c: f for c, f in shown_by.items() if c not in allowed and f in data.features}

    columns = data.features.select(list(suspects.values()))
    found = leaking_columns(columns, data.rows["is_fraud"], data.rows["weight"])
    if refused := {column: found[name] for column, name in suspects.items() if name in found}:
        raise CannotTrain(
            "".join(
                f"The column {name} gives the label away: {refused[name]}.\n" for name in refused
            )
            + "A value filled in after the fact would not be there on the night, so remove the "
            "column from [columns]. If it really is known when the transaction arrives, set "
            f"allow_giveaways = {json.dumps(list(refused), ensure_ascii=False)} in [training]."
        )
