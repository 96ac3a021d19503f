"""What a training run tells its user."""

from collections.abc import Iterator, Mapping

from ddcf_core.model.tables import Model
from training.evaluation.judging import PEERS, Judgement

NOTABLE = 0.03  # A smaller difference in a replay is taken for noise.
FEW_VISITS = 200


def report(model: Model) -> str:
    metrics, scoring = model.manifest.metrics, model.manifest.scoring
    counted = "pairs of a user and an item" if scoring.kinds else "ratings"
    lines = [
        f"Model {model.id}",
        f"  {len(model.user_ids):,} users, {len(model.item_ids):,} items, {metrics['ratings']:,} {counted}",
        f"  {metrics['channels_in_use']:.1f} of {model.channels} intent channels in use",
    ]
    if quick := metrics.get("quick"):
        lines.append(
            f"  a quick training: it keeps the networks, blends and intents of {quick['since']}, "
            f"and places {quick['placed']:,} items that are new to them"
        )
        return "\n".join(lines)
    if scoring.kinds:
        lines.append("  what each kind of event says of a user's taste, where 1 is the most:")
    for name, kind in sorted(scoring.kinds.items(), key=lambda pair: -pair[1].weight):
        more = f", and {kind.gain:.2f} more for each doubling of its quantity" if kind.gain >= 0.005 else ""
        lines.append(f"    {name!r} {kind.weight:.2f}{more}")
    if replay := metrics.get("replay"):
        lines += [f"  {line}" for line in replayed(replay)]
    elif scores := metrics["validation"]["ndcg@10"]:
        held = "latest" if metrics["validation"]["by_time"] else "held-out"
        users = metrics["validation"]["users"]
        lines.append(f"  NDCG@10 on the {held} items of {users:,} users: {_figures(scores)}")
        if model.manifest.settings.get("replay"):
            lines.append(
                "  the times say too little for a replay, so this overrates what production will see"
            )
    else:
        lines.append("  too little data to validate on")
    if gate := metrics.get("gate"):
        lines.append(
            "  NDCG@10 on {visits:,} visits that neither has seen: this model before its last pass "
            "{candidate:.4f}, the active one {active:.4f}".format(**gate)
        )
    if scoring.half_life:
        lines.append(f"  an item of a history counts half after {scoring.half_life:g} later ones")
    if (changed := metrics.get("changed_intents")) is not None:
        lines += [
            f"  intent {old} has no true successor; the nearest is now {new}" for old, new in changed.items()
        ]
        lines += [] if changed else ["  every intent kept its number and meaning"]
    return "\n".join(lines)


def replayed(judgements: Mapping[str, Judgement]) -> Iterator[str]:
    """A replay's figures, and what they mean."""
    for mode, judgement in judgements.items():
        ndcg, visits = judgement["ndcg"], judgement["visits"]
        ours, peers = ndcg["ddcf"], {name: ndcg[name] for name in PEERS if name in ndcg}
        rival = max(peers, key=peers.__getitem__)
        yield f"NDCG@10 in a replay of {visits:,} recent visits, {mode}: {_figures({'ddcf': ours} | peers)}"
        lead = ours / peers[rival] - 1 if peers[rival] else float(ours > 0)
        if abs(lead) < NOTABLE:
            yield f"  a simple method, {rival}, is as good on this data"
        else:
            verdict = "ahead of" if lead > 0 else "behind"
            yield f"  that is {abs(lead):.0%} {verdict} the best simple method, {rival}"
        losses = {
            name.removeprefix("without "): 1 - ndcg[name] / ours
            for name in ndcg
            if ours and "without" in name
        }
        ranked = sorted(losses.items(), key=lambda pair: -pair[1])
        if carrying := [f"{name} ({loss:.0%} lower without)" for name, loss in ranked if loss >= NOTABLE]:
            yield f"  it is carried by {', '.join(carrying)}"
        elif losses:
            yield "  no one signal carries it: the others make up for any that is left out"
        if visits < FEW_VISITS:
            yield "  with so few visits, these figures are rough"


def _figures(scores: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {score:.4f}" for name, score in scores.items())
