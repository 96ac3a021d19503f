"""The explorer as it is deployed: behind nginx, under a path prefix, on two replicas and PostgreSQL."""

from contextlib import suppress

import httpx
from playwright.sync_api import expect

from harness.processes import Server, free_port, program
from tests.explorer.pages import address, button, card, copied_command, listed, run_in_shell, slider, titles

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    upstream ddcf {{ server 127.0.0.1:{first}; server 127.0.0.1:{second}; }}
    map $request_uri $within {{ ~^/tools/ddcf(/.*) $1; }}  # As it was sent, so that %2F stays in an id.
    server {{
        listen 127.0.0.1:{port};
        location /tools/ddcf/ {{ proxy_pass http://ddcf$within; proxy_set_header Host $http_host; }}
    }}
}}"""


class Proxy(Server):
    def __init__(self, folder, first, second):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}/tools/ddcf"
        (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, first=first, second=second))
        command = [program("nginx", "/usr/sbin"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        super().__init__(command, folder / "nginx.log")

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/readyz", trust_env=False).is_success


def test_every_view_works_under_a_prefix_on_two_replicas(visit, trained, postgres, tmp_path):
    deployment = trained.copy(tmp_path / "home", database_url=postgres.new_database())
    with (
        deployment.serve() as first,
        deployment.serve() as second,
        Proxy(tmp_path, first.port, second.port) as proxy,
    ):
        first.http.put("/users/a%2Fb/ratings/5", json={"rating": 5}).raise_for_status()
        page = visit(proxy, address("user", "a/b"))
        button(page, "+ Western").click()
        slider(page, "Western").fill("100")
        button(page, "Save mix").click()
        expect(page.get_by_text("Saved mix", exact=True)).to_be_visible()
        page.reload()
        expect(page.locator(".results .chip")).to_have_text(["Western"] * 10)
        command = copied_command(card(page, "Recommendations"))
        assert proxy.url in command
        expect(listed(page)).to_have_text(titles(run_in_shell(command)))

        card(page, "Ratings").get_by_role("link").click()
        expect(card(page, "Trend").locator("rect").first).to_be_visible()
        signs = {"Try it": ".offers ul", "Intents": ".intents", "Overview": ".replay", "Models": ".versions"}
        for view, sign in signs.items():
            page.get_by_role("navigation").get_by_role("link", name=view).click()
            expect(page.locator(sign)).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)
        page.get_by_role("link", name="API docs").click()
        expect(page.locator('[data-path="/readyz"]')).to_be_visible()
    assert all("Traceback" not in replica.log.read_text() for replica in (first, second))
