"""Signs that a refit learned from bad data. With any of them, a person decides.

Folds can't show this alone: wrong labels spoil every candidate alike, and one of them still wins.
"""

from collections.abc import Iterator, Sequence

from fraud_core.decisions.scoring import Model
from fraud_core.training.forward_validation import ForwardValidation
from fraud_core.training.promotion import Champion, gain_over_champion
from fraud_core.training.refit import Refit
from fraud_core.training.trials import forecast_of

# Each measure's title, and about what a model that knows nothing scores.
RANKING = {"roc_auc": ("ROC AUC", 0.5), "average_precision": ("average precision", 0.0)}
FAR_BELOW = 0.5  # the share of the champion's lead over chance that a refit must keep
VOLUME_FACTOR = 3
FEW_ALERTS = 10  # a smaller count is taken as this, since it can triple by chance
# Of savings ratio. A few more false alerts can be certain, and still no reason to go stale.
TOLERATED_LOSS = 0.02


def doubts(
    validation: ForwardValidation,
    refit: Refit,
    champion: Champion | None,
    label_findings: Sequence[str],
) -> list[str]:
    """None without a champion that can score: a held refit would then leave nights unscored."""
    if champion is None or champion.model is None:
        return []
    return [
        *_far_below(refit, champion),
        *_saves_less(validation, refit, champion),
        *_changes_volume(validation, refit.model, champion),
        *(f"it learned while a finding about labels was open ({each})" for each in label_findings),
    ]


def _far_below(refit: Refit, champion: Champion) -> Iterator[str]:
    for name, (title, chance) in RANKING.items():
        new, old = refit.trial.metrics[name], champion.metrics[name]
        if new is not None and old is not None and new - chance < FAR_BELOW * (old - chance):
            yield f"its {title} is {new:.2f}, where the champion's was {old:.2f}"


def _saves_less(validation: ForwardValidation, refit: Refit, champion: Champion) -> Iterator[str]:
    if validation.saved_by_rule(forecast_of(validation, refit.trial)) <= 0:
        yield "its alerts save nothing on the validation folds"
    gain = gain_over_champion(validation, refit.trial, champion)
    if gain and gain.high < -TOLERATED_LOSS:
        yield f"on newer data it saves clearly less than the champion itself, by a ratio of {gain}"


def _changes_volume(
    validation: ForwardValidation, model: Model, champion: Champion
) -> Iterator[str]:
    serving, rows = champion.model_for(validation.data), validation.folds[-1].validate
    if serving is None:
        return
    new, old = (
        float(validation.weight[rows] @ validation.alerts(validation.forecast_by(each, rows)))
        for each in (model, serving)
    )
    if max(new, old) > VOLUME_FACTOR * max(min(new, old), FEW_ALERTS):
        yield f"it raises {new:,.0f} alerts on the latest fold, and the champion {old:,.0f}"
