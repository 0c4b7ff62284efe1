import knnframe as kf
from knnframe.scoring.metric_set import BUILT_IN


def test_the_metrics_that_reward_a_constant():
    assert {name for name, metric in BUILT_IN.items() if metric.rewards_a_constant} == {
        *("recall", "sens", "sensitivity", "spec", "specificity"),
        *("precision", "ppv", "npv", "f_meas", "detection_prevalence", "pr_auc"),
    }


def test_rewarding_a_constant_follows_the_metric_and_not_its_name():
    assert kf.metric_tweak("f2", kf.f_meas, beta=2).rewards_a_constant
    assert not kf.metric_tweak("recall", kf.kap).rewards_a_constant


def test_a_metric_offers_its_settings_and_no_internal_method():
    offered = [name for name in dir(kf.f_meas) if not name.startswith("_")]
    assert [name for name in offered if callable(getattr(kf.f_meas, name))] == ["kernel"]
