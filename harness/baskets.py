"""What a basket's list is ranked by, for every item."""

from ddcf_core.lists.query import Query
from ddcf_core.scores.orders import Dense
from ddcf_core.strategies import scores_of


def taken_with(scene, basket, personal=None):
    """`personal` holds the scores of whatever else is known of the owner."""
    own = Dense(scene.popular if personal is None else personal, scene.channels)
    return scores_of(scene, [Query(basket=basket)], [own])[0].whole()
