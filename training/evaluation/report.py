"""What a training run tells its user, and whether its model may go live."""

from ddcf_core.artifact import non_finite
from ddcf_core.model.tables import Model

LEAST_TO_JUDGE = 200  # validation users
LEAST_IN_USE = 0.15  # of the channels, and more than one and a half
LEAST_OF_POPULARITY = 0.85


def objection(model: Model, active: Model | None) -> str | None:
    """Why the model must not go live, if anything. With nothing else to serve, any finite one will do."""
    if broken := non_finite(model):
        return f"{broken[0]} holds numbers that are not finite; try a lower learning_rate"
    metrics = model.manifest.metrics
    if active is None or metrics["validation"]["users"] < LEAST_TO_JUDGE:
        return None
    in_use, scores = metrics["channels_in_use"], metrics["validation"]["ndcg@10"]
    # Where everyone rates the same items, every model has one intent, and retraining must still work.
    if _collapsed(model) and not _collapsed(active):
        return f"its channels collapsed: {in_use:.1f} of {model.channels} are in use"
    ours, popular = scores["ddcf"], scores["popularity"]
    if ours < LEAST_OF_POPULARITY * popular:
        return f"it trails popularity on validation: NDCG@10 {ours:.4f} against {popular:.4f}"
    return None


def _collapsed(model: Model) -> bool:
    in_use: float = model.manifest.metrics["channels_in_use"]
    return model.channels > 1 and in_use < max(LEAST_IN_USE * model.channels, 1.5)


def report(model: Model) -> str:
    metrics, scoring = model.manifest.metrics, model.manifest.scoring
    validation = metrics["validation"]
    scores = ", ".join(f"{name} {score:.4f}" for name, score in validation["ndcg@10"].items())
    held = "latest" if validation["by_time"] else "held-out"
    lines = [
        f"Model {model.id}",
        f"  {len(model.user_ids):,} users, {len(model.item_ids):,} items, {metrics['ratings']:,} ratings",
        f"  {metrics['channels_in_use']:.1f} of {model.channels} intent channels in use",
        f"  NDCG@10 on the {held} ratings of {validation['users']:,} users: {scores}"
        if scores
        else "  too few ratings to validate on",
    ]
    if scoring.half_life:
        lines.append(f"  a rating counts half after {scoring.half_life:g} later ones")
    if (changed := metrics.get("changed_intents")) is not None:
        lines += [
            f"  intent {old} has no true successor; the nearest is now {new}" for old, new in changed.items()
        ]
        lines += [] if changed else ["  every intent kept its number and meaning"]
    return "\n".join(lines)
