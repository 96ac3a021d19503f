"""Bad input gets a problem that names the cause, never a 500."""

import json
import socket
from http.client import HTTPResponse
from pathlib import Path

import pytest

from app import limits
from tests.service.lists import ok, problem

JSON = {"Content-Type": "application/json"}
MIX, RATING = "POST /users/1/intent-mix", "PUT /users/bad/ratings/1"


@pytest.mark.parametrize(
    ("request_line", "body", "cause"),
    [
        (MIX, '{"weights": {}}', "above zero"),
        (MIX, '{"weights": {"0": 0}}', "above zero"),
        (MIX, '{"weights": {"0": -1, "1": 2}}', "zero or more"),
        (MIX, '{"weights": {"0": NaN}}', "finite"),
        (MIX, '{"weights": {"0": 1e999}}', "finite"),
        (MIX, '{"weights": {"9999": 1}}', "from 0 to"),
        (MIX, '{"weights": {"drama": 1}}', "integer"),
        (MIX, '{"weights": {"0": 1}, "exlude": []}', "exlude"),
        (MIX, '{"weights": {"0": 1}, "n": 1001}', "1000"),
        (MIX, "{'weights': 1}", "Invalid JSON"),
        (f"{MIX}?n=5", '{"weights": {"0": 1}}', "n in its JSON body"),
        (MIX, "", "Invalid JSON"),
        (MIX, "[" * 100_000, "recursion"),
        (RATING, '{"rating": 6}', "off the scale"),
        (RATING, '{"rating": true}', "rating"),
        (RATING, '{"rating": "five"}', "rating"),
        (RATING, '{"rating": 5, "timestamp": "yesterday"}', "ISO 8601"),
        (RATING, '{"rating": 5, "timestamp": -1}', "1970"),
        (RATING, '{"rating": 5, "timestamp": 1e300}', "ISO 8601"),
        ("POST /recommendations", '{"ratings": [{"item_id": "1", "rating": -3}]}', "off the scale"),
        ("POST /recommendations", '{"ratings": [], "weights": {}}', "above zero"),
        ("POST /ratings", '{"ratings": [{"user_id": "\\ud800", "item_id": "1", "rating": 5}]}', "JSON"),
        ("PUT /items/bad", '{"title": "\\ud800"}', "UTF-8"),
        ("PUT /items/bad", '{"\\ud800": 1}', ""),
        ("PUT /items/bad", '{"title": "a\\u0000"}', "NUL"),
        ("PUT /items/bad", '{"hiden": true}', "hiden"),
        ("PUT /items/bad", "[" * 100_000, "nested"),
        ("PUT /items/bad", b'{"title": "\xff"}', "UTF-8"),
        ("PATCH /intents/0", '{"name": " "}', "name"),
        ("PATCH /intents/-1", '{"name": "x"}', "from 0 to"),
        ("GET /intents/9999", None, "from 0 to"),
        ("GET /users/1/recommendations?intent=9999", None, "from 0 to"),
        ("GET /users/nobody/recommendations?intent=-1", None, "from 0 to"),
        ("GET /users/1/recommendations?n=0", None, "n: "),
        ("GET /users/1/recommendations?n=1001", None, "1000"),
        ("GET /users/1/recommendations?offset=-1", None, "offset"),
        ("GET /users/1/recommendations?diversity=nan", None, "diversity"),
        ("GET /users/1/ratings?offset=99999999999999999999", None, "offset"),
        ("GET /items?q=%00", None, "NUL"),
        ("GET /users/1/recommendations?categry=Drama", None, "Did you mean 'category'?"),
        ("GET /items?category[]=Drama", None, "Did you mean 'category'?"),
        ("GET /users/1/recommendations?cursor=abc", None, "`next`"),
        ("GET /users/1/recommendations?repeats=yes", None, "'never'"),
        ("GET /intents?limit=5", None, "Known here: n, offset"),
        ("DELETE /users/bad?only=mix", None, "no query parameter 'only'"),
        (f"{MIX}?exlude=1", '{"weights": {"0": 1}}', "Did you mean 'exclude'?"),
        ("POST /ratings", '{"ratings": [{"user": 1, "item_id": 1, "rating": 5}]}', "Did you mean 'user_id'?"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_cause_is_named(http, request_line, body, cause):
    assert cause in problem(http.request(*request_line.split(), content=body, headers=JSON), 422)


def test_unknown_routes_methods_models_and_media_types_get_problems(http):
    assert "%2F" in problem(http.get("/users/a/b/recommendations"), 404)
    problem(http.get("/ratings"), 405)
    assert "ddcf models list" in problem(http.post("/models/..%2F../activate"), 404)
    assert "application/json" in problem(http.post("/recommendations", data={"ratings": "[]"}), 415)


def test_a_wrong_method_is_told_the_right_ones(http):
    assert http.post("/items/1").headers["allow"] == "DELETE, GET, HEAD, PATCH, PUT"
    assert http.put("/users/1/intent-mix").headers["allow"] == "DELETE, GET, HEAD, POST"


def test_parameters_of_probes_and_cache_busters_are_passed_over(http):
    for path in ("/readyz?probe=1", "/static/main.js?v=2", "/users/1/recommendations?_=17"):
        assert http.get(path).status_code == 200


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads Linux's /proc")
def test_bodies_of_junk_cost_little_memory_and_get_a_short_error(trained, tmp_path):
    def peak_megabytes():
        return (
            int(Path(f"/proc/{service.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
        )

    def keys(count):
        return json.dumps({f"k{number:x}": 0 for number in range(count)})

    bodies = [
        ("/ratings", keys(900_000), 422),
        ("/ratings", f'{{"ratings": [{keys(900_000)}]}}', 422),
        ("/ratings", '{"ratings": [' + "[]," * 5_000_000 + "[]]}", 413),
        ("/ratings", '{"ratings": [' + "{}," * 400_000 + "{}]}", 422),
        ("/ratings", json.dumps({"k" * 9_000_000: 0}), 422),
        ("/users/1/intent-mix", f'{{"weights": {keys(140_000)}}}', 422),
    ]
    with trained.copy(tmp_path / "home").serve() as service:
        before = peak_megabytes()
        for path, body, status in bodies:
            assert len(problem(service.http.post(path, content=body, headers=JSON), status)) < 300
        assert peak_megabytes() - before < 250


@pytest.mark.parametrize("streamed", [False, True])
def test_a_body_past_the_limit_is_refused(http, streamed):
    def post(size):
        body = b'{"ratings": []}'.ljust(size)
        return http.post("/recommendations", content=iter([body]) if streamed else body, headers=JSON)

    ok(post(limits.MAX_BODY))
    assert "MiB" in problem(post(limits.MAX_BODY + 1), 413)


def test_a_bulk_past_the_limit_is_refused(http):
    rows = [{"user_id": "bad", "item_id": "1", "rating": 5}] * (limits.MAX_BULK_ROWS + 1)
    reply = http.post("/ratings", content=json.dumps({"ratings": rows}), headers=JSON)
    assert str(limits.MAX_BULK_ROWS) in problem(reply, 422)
    assert ok(http.get("/users/bad/ratings"))["total"] == 0


def test_a_url_past_the_limit_gets_a_problem(server):
    with socket.create_connection(("127.0.0.1", server.port), 30) as client:
        client.sendall(b"GET /items?q=%s HTTP/1.1\r\n\r\n" % (b"x" * 70_000))
        (reply := HTTPResponse(client)).begin()
        with reply:
            assert (reply.status, "64 KiB" in json.load(reply)["detail"]) == (400, True)


def test_headers_past_the_limit_are_refused(server):
    with socket.create_connection(("127.0.0.1", server.port), 30) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(limits.MAX_HEAD + 1, b"x"))
        assert b"400 Bad Request" in client.recv(1000)
