"""What a call raises."""

from collections.abc import Sequence

import httpx

from ddcf_client.options import Event


class ClientError(Exception):
    unsent: Sequence[Event] = ()  # Queued events that the service refused, and that have left the queue.


class Unreachable(ClientError):
    """No answer came, so a write may or may not have been stored."""


class ApiError(ClientError):
    """The service refused. `detail` gives the cause and the remedy."""

    def __init__(self, response: httpx.Response) -> None:
        self.response, self.status = response, response.status_code
        is_ours = response.headers.get("content-type", "").startswith("application/problem+json")
        self.detail: str = (
            response.json()["detail"] if is_ours else "The answer is not DDCF's. Check the URL."
        )
        super().__init__(f"{self.status} for {response.request.method} {response.url.path}: {self.detail}")
