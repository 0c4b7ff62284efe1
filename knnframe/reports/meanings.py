"""What each built-in metric measures, for a reader who has not met it."""

from knnframe.scoring.metric import Metric
from knnframe.scoring.metric_set import BUILT_IN

_MEANINGS = {
    "accuracy": "the share of rows that are predicted correctly",
    "error_rate": "the share of rows that are predicted wrongly",
    "error_cost": "the average cost for each row, where a missed positive costs "
    "{false_negative:,g} and a false alarm {false_positive:,g}",
    "kap": "agreement with the truth beyond chance, where 1 is perfect",
    "mcc": "the correlation of predicted and true classes, where 1 is perfect",
    "precision": "the share of predicted positives that are right",
    "recall": "the share of true positives that are caught",
    "spec": "the share of true negatives that are recognised",
    "f_meas": "a balance of catching the positives and avoiding false alarms, where 1 is perfect",
    "bal_accuracy": "accuracy with every class counting equally",
    "roc_auc": "how well the probabilities tell the classes apart, from 0.5 for guessing to 1",
    "pr_auc": "how well the probabilities put the positives first, where 1 is perfect",
    "average_precision": "how well the probabilities put the positives first, where 1 is perfect",
    "brier_class": "the squared error of the probabilities",
    "mn_log_loss": "a penalty for giving the true class a low probability",
    "rmse": "the typical size of an error in the outcome's units, with large ones counting more",
    "mae": "the average size of an error, in the outcome's units",
    "mape": "the average size of an error, as a percentage of the true value",
    "rsq": "the squared correlation of predicted and true values, where 1 is perfect",
    "rsq_trad": "the share of the outcome's variance that is explained",
}
# By kernel, so that a tweaked and renamed metric keeps its meaning and a user's own has none.
_BY_KERNEL = {BUILT_IN[name].kernel: meaning for name, meaning in _MEANINGS.items()}
_DEFAULT_COSTS: dict[str, object] = {"false_negative": 1, "false_positive": 1}


def better_end(metric: Metric) -> str:
    """The word for a better score."""
    return "higher" if metric.direction == "maximize" else "lower"


def meaning_of(metric: Metric) -> str:
    """A sentence that says how to read the metric."""
    meaning = _BY_KERNEL.get(metric.kernel)
    if meaning is None:
        return f"For {metric.name}, {better_end(metric)} is better."
    meaning = meaning.format_map(_DEFAULT_COSTS | dict(metric.options))
    return f"Here {metric.name} is {meaning}; {better_end(metric)} is better."
