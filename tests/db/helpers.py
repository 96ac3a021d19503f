from collections import Counter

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


def stored_events(store):
    return Counter(event for part in store.all_events() for event in part)


def log_rows(log):
    """Rows of (user, item, kind, amount, days, first, last)."""
    names = ([*log.user_ids, None], log.users), (log.item_ids, log.items), (log.kinds, log.kind)
    columns = [[ids[at] for at in indices] for ids, indices in names]
    columns += [column.tolist() for column in (log.amounts, log.days, log.firsts, log.lasts)]
    return [*zip(*columns, strict=True)]
