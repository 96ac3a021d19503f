"""A worker's own memory of people."""

from app.serving import cache
from ddcf_core.recommender import Person
from tests.support.models import planted


def test_people_leave_oldest_first_for_room_and_for_age(monkeypatch):
    memory, person = cache.Memory(), Person(planted()[1].stranger)
    monkeypatch.setattr(cache, "CACHE_BYTES", 3 * (person.profile.nbytes + cache.ENTRY_OVERHEAD))
    for user in "abcad":
        memory.put("model", {user: person})
    assert [*memory.get("model", "abcd")] == ["a", "c", "d"]
    assert not memory.get("another model", "abcd")

    memory.remove("c")
    memory.put("model", {"e": person})
    assert [*memory.get("model", "abcde")] == ["a", "d", "e"]

    later = cache.time.monotonic() + cache.CACHE_SECONDS
    monkeypatch.setattr(cache.time, "monotonic", lambda: later)
    assert not memory.get("model", "abcde")
