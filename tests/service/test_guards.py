"""Nobody gets in unasked."""

import json
import re
import socket
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app import limits
from harness.processes import eventually
from tests.service.lists import MIX, ok, problem

FULL_KEY, READ_KEY = "full-key-of-the-tests", "read-key-of-the-tests"
OPEN = {"/healthz", "/readyz"}
QUESTIONS = {"/recommendations", "/users/{user_id}/intent-mix", "/users/{user_id}/rank", "/pictures"}
BODIES = {
    "/ratings": {"ratings": []},
    "/experiments": {"model": "trending"},
    "/events": {"events": []},
    "/items": {"items": []},
    "/users/{user_id}/merge": {"from": "2"},
    "/recommendations": {"ratings": []},
    "/users/{user_id}/intent-mix": {"weights": MIX},
    "/users/{user_id}/rank": {"item_ids": ["1"]},
    "/pictures": {"item_ids": ["1"]},
}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def locked(trained, tmp_path_factory):
    """Two workers behind keys, logging every request."""
    home = tmp_path_factory.mktemp("locked") / "home"
    with trained.copy(home, api_key=FULL_KEY, read_key=READ_KEY, access_log="1").serve(
        "--workers", 2
    ) as service:
        eventually(lambda: service.log.read_text().count("Model loaded") == 2)
        yield service


def test_every_route_asks_for_the_right_key(locked):
    for template, methods in ok(locked.http.get("/openapi.json"))["paths"].items():
        for method in methods if template not in OPEN else ():
            call = {"method": method, "url": re.sub(r"{\w+}", "1", template), "json": BODIES.get(template)}
            for headers in ({}, bearer("wrong"), {"Authorization": "Bearer"}, {"Authorization": FULL_KEY}):
                refused = locked.http.request(**call, headers=headers)
                assert "Bearer" in problem(refused, 401)
                assert refused.headers["www-authenticate"] == "Bearer"
            status = locked.http.request(**call, headers=bearer(READ_KEY)).status_code
            reads = method == "get" or (method == "post" and template in QUESTIONS)
            assert status in ((200, 404) if reads else (403,)), (method, template)


def test_only_the_full_key_saves_a_mix(locked):
    call = {"url": "/users/1/intent-mix", "json": {"weights": MIX, "save": True}}
    problem(locked.http.post(**call, headers=bearer(READ_KEY)), 403)
    problem(locked.http.get(call["url"], headers=bearer(READ_KEY)), 404)
    ok(locked.http.post(**call, headers=bearer(FULL_KEY)))
    ok(locked.http.get(call["url"], headers=bearer(READ_KEY)))


def test_health_docs_and_the_explorer_are_open_under_any_name(locked):
    for path in (*OPEN, "/", "/static/index.html", "/docs", "/docs/swagger-ui.css", "/openapi.json"):
        assert locked.http.get(path, headers={"Host": "recommend.example"}).status_code == 200, path
    for path in ("/static/%2E%2E/settings.py", "/docs/%2E%2E/users"):
        problem(locked.http.get(path), 404)


def test_metrics_add_up_over_the_workers(locked):
    def scrape():
        text = locked.http.get("/metrics", headers=bearer(READ_KEY)).text
        return [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def total(name, **labels):
        return sum(s.value for s in scrape() if s.name == name and labels.items() <= s.labels.items())

    def workers_that_answered():
        lines = [json.loads(line) for line in locked.log.read_text().splitlines()]
        return {line["pid"] for line in lines if line.get("route") == route and line["status"] == 200}

    route, sent = "/items/{item_id}/similar", []
    labels = {"route": route, "status": "200"}
    before = total("ddcf_request_duration_seconds_count", **labels)

    def ask_on_a_new_connection():
        sent.append(
            ok(locked.http.get("/items/2/similar", headers=bearer(READ_KEY) | {"Connection": "close"}))
        )
        return len(workers_that_answered()) == 2

    eventually(ask_on_a_new_connection)
    eventually(lambda: total("ddcf_request_duration_seconds_count", **labels) == before + len(sent))
    assert total("ddcf_recommendations_total", strategy="similar") == before + len(sent)
    assert total("ddcf_model_info", model=sent[0]["model"]) == total("ddcf_database_up") == 1
    assert not any("/2" in sample.labels.get("route", "") for sample in scrape())


def test_logs_are_json_and_hold_no_key_or_id(locked):
    problem(locked.http.get(f"/users/someone-private/ratings?key={FULL_KEY}", headers=bearer(FULL_KEY)), 422)
    text = eventually(lambda: "/users/{user_id}/ratings" in (text := locked.log.read_text()) and text)
    assert all({"time", "level", "message"} <= json.loads(line).keys() for line in text.splitlines())
    assert not any(secret in text for secret in (FULL_KEY, READ_KEY, "someone-private"))


@pytest.mark.parametrize("host", ["shop.example", "localhost.shop.example", "127.0.0.1.example:80", "["])
def test_without_a_key_a_foreign_host_header_is_refused(http, host):
    assert "DDCF_API_KEY" in problem(http.get("/models", headers={"Host": host}), 403)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:8000", "[::1]:8000"])
def test_without_a_key_any_name_of_loopback_is_served(http, host):
    ok(http.get("/models", headers={"Host": host}))


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://shop.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_a_key_other_sites_cannot_write(server, client, headers):
    user = client.new_user({"1": 5})
    problem(server.http.delete(f"/users/{user}", headers=headers), 403)
    assert client.ratings(user) == {"1": 5}
    ok(server.http.delete(f"/users/{user}", headers={"Origin": server.url, "Sec-Fetch-Site": "same-origin"}))


def test_overload_gets_a_503_and_passes(server, http):
    """Requests whose bodies never come fill the worker, whatever the machine's speed."""
    head = b"POST /recommendations HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
    with ExitStack() as stalled:

        def stall_one_more():
            stalled.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(head)

        def is_full():
            stall_one_more()  # The last one may have been shed, while a probe had its place.
            return http.delete("/users/nobody/intent-mix").status_code == 503

        for _ in range(limits.MAX_NON_GETS - 1):
            stall_one_more()
        eventually(is_full)
        refused = http.delete("/users/nobody/intent-mix")
        assert "overloaded" in problem(refused, 503)
        assert refused.headers["retry-after"] == "1"
        ok(http.get("/users/1/recommendations"))
    eventually(lambda: http.delete("/users/nobody/intent-mix").status_code == 204)


def test_a_static_file_comes_whole_in_part_or_not_again(http):
    path = "/docs/swagger-ui-bundle.js"
    whole, head = http.get(path), http.head(path)
    assert (head.content, int(head.headers["content-length"])) == (b"", len(whole.content))
    assert http.get(path, headers={"Range": "bytes=5-99999"}).content == whole.content[5:100_000]
    assert http.get(path, headers={"If-None-Match": whole.headers["etag"]}).status_code == 304
