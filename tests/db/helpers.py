import numpy as np

from ddcf_core.ratings import Ratings


def batch(*rows):
    """Rows of (user, item, value) or (user, item, value, time), as a reader hands them over."""
    user_ids, item_ids = ([*dict.fromkeys(row[column] for row in rows)] for column in (0, 1))
    return Ratings(
        user_ids,
        item_ids,
        np.array([user_ids.index(row[0]) for row in rows], np.int32),
        np.array([item_ids.index(row[1]) for row in rows], np.int32),
        np.array([row[2] for row in rows], np.float32),
        np.array([row[3] if len(row) > 3 else None for row in rows], np.float64),
    )


def standing(store):
    return {
        (user_id, item_id): value
        for user_id, user in store.all_users()
        for item_id, value in zip(user.history.item_ids, user.history.values, strict=True)
    }
