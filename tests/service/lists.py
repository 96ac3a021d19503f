"""Every kind of list behind one call, so that a promise is checked for all of them."""

import secrets
from urllib.parse import quote

MIX = {"0": 0.7, "1": 0.3}
ANCHOR = "1"  # The item whose similar items are asked for.

# Each kind, with the strategy that it must report.
PERSONAL = {
    "blend": "weighted_average",
    "diverse": "weighted_average",
    "intent": "single_intent",
    "mix": "intent_mix",
    "saved mix": "intent_mix",
    "similar": "similar",
    "similar to a new item": "popular",
    "together": "together",
    "user's basket": "together",
    "visitor's basket": "together",
    "trending": "trending",
    "new": "new",
    "visitor": "weighted_average",
    "visitor's mix": "intent_mix",
}
ANONYMOUS = {"unknown user": "popular", "unknown user's intent": "popular", "unknown user's mix": "popular"}
KINDS = PERSONAL | ANONYMOUS
OWN = [
    kind
    for kind, strategy in KINDS.items()
    if strategy in ("weighted_average", "single_intent", "intent_mix")
]


def segment(identifier):
    """Dots too are escaped, or the client would resolve ".." itself."""
    return quote(identifier, safe="").replace(".", "%2E")


def unique(prefix):
    return f"{prefix}-{secrets.token_hex(4)}"


def ok(reply):
    assert reply.is_success, reply.text
    return reply.json() if reply.content else None


def problem(reply, status):
    """The detail of an error, which must be in the form of RFC 9457."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()["detail"]


class Client:
    def __init__(self, http):
        self.http = http

    def new_user(self, ratings=None):
        user = unique("user")
        self.rate(user, {ANCHOR: 5, "2": 5, "3": 4} if ratings is None else ratings)
        return user

    def rate(self, user, ratings):
        rows = [{"user_id": user, "item_id": item, "rating": value} for item, value in ratings.items()]
        return ok(self.http.post("/ratings", json={"ratings": rows}))

    def ratings(self, user):
        rows = ok(self.http.get(f"/users/{segment(user)}/ratings", params={"n": 1000}))["ratings"]
        return {row["item_id"]: row["rating"] for row in rows}

    def record(self, user, kinds):
        rows = [{"user_id": user, "item_id": item, "kind": kind} for item, kind in kinds.items()]
        return ok(self.http.post("/events", json={"events": rows}))

    def events(self, user):
        rows = ok(self.http.get(f"/users/{segment(user)}/events", params={"n": 1000}))["events"]
        return [{name: row[name] for name in ("item_id", "kind", "timestamp")} for row in rows]

    def catalogue(self):
        return {item["item_id"]: item for item in ok(self.http.get("/items", params={"n": 1000}))["items"]}

    def ids(self, kind, user, **options):
        return [item["item_id"] for item in self.list(kind, user, **options)["items"]]

    def list(self, kind, user, **options):
        base = f"/users/{segment('nobody' if kind in ANONYMOUS else user)}"
        get, post = self.http.get, self.http.post
        match kind:
            case "blend" | "unknown user":
                return ok(get(f"{base}/recommendations", params=options))
            case "diverse":
                return ok(get(f"{base}/recommendations", params=options | {"diversity": 0.5}))
            case "intent" | "unknown user's intent":
                return ok(get(f"{base}/recommendations", params=options | {"intent": 2}))
            case "mix" | "unknown user's mix":
                return ok(post(f"{base}/intent-mix", json=options | {"weights": MIX}))
            case "saved mix":
                ok(post(f"{base}/intent-mix", json={"weights": MIX, "save": True}))
                return ok(get(f"{base}/recommendations", params=options))
            case "similar":
                return ok(get(f"/items/{ANCHOR}/similar", params=options | {"user": user}))
            case "similar to a new item":
                ok(self.http.put("/items/newcomer", json={"hidden": True}))
                return ok(get("/items/newcomer/similar", params=options | {"user": user}))
            case "together":
                return ok(get(f"/items/{ANCHOR}/together", params=options | {"user": user}))
            case "user's basket":
                return ok(get(f"{base}/recommendations", params=options | {"basket": [ANCHOR, "2"]}))
            case "trending" | "new":
                return ok(get(f"/lists/{kind}", params=options | {"user": user}))
            case "visitor" | "visitor's mix" | "visitor's basket":
                rows = [{"item_id": item, "rating": value} for item, value in self.ratings(user).items()]
                body = {"ratings": rows, "events": self.events(user)}
                body |= {"visitor's mix": {"weights": MIX}, "visitor's basket": {"basket": [ANCHOR]}}.get(
                    kind, {}
                )
                return ok(post("/recommendations", json=options | body))
        raise ValueError(kind)
