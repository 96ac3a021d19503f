from tests.support.models import as_log, series
from training.evaluation.baselines import Ease, best_ease, tuned_ease
from training.evaluation.splits import Split


def test_ease_fades_the_history_where_that_predicts_the_next_ratings():
    split = Split.of(as_log(series()), by_time=True, seed=0)
    ease, test = best_ease(split), split.test
    assert ease.half_life is not None
    timeless = Ease(ease.ridge, ease.power)
    unfaded = timeless.scorer(split.dataset, test.known, timeless.weights(split.dataset, split.known))
    assert test.ndcg(test.lists_by(tuned_ease(split))) > 1.1 * test.ndcg(test.lists_by(unfaded))


def test_ease_has_no_half_life_on_a_random_split():
    assert best_ease(Split.of(as_log(series()), by_time=False, seed=0)).half_life is None
