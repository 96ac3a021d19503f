"""A client of the DDCF recommendation service.

with Client("http://localhost:8000", key) as ddcf:
    print(ddcf.recommend("42", n=5)["items"])
"""

from ddcf_client.clients import AsyncClient, Client
from ddcf_client.errors import ApiError, ClientError, Unreachable

__all__ = ["ApiError", "AsyncClient", "Client", "ClientError", "Unreachable"]
