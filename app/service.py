"""The parts of one worker, put together."""

from typing import Annotated

from fastapi import Depends, Request

from app.cache import ProfileCache
from app.intent_names import IntentNames
from app.live import Live
from app.recommender import Recommender
from app.settings import Settings
from app.threads import Threads
from app.writer import RatingWriter
from ddcf_core.db import Store


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store.open(settings.home, settings.database_url)
        self.threads = Threads(self.store.embedded)
        self.live = Live(self.store, settings.models, self.threads)
        self.cache = ProfileCache(self.store, self.threads, settings.redis_url)
        self.recommender = Recommender(self.live, self.cache, self.threads)
        self.writer = RatingWriter(self.store, self.live, self.threads)
        self.names = IntentNames(self.store, self.threads)

    async def aclose(self) -> None:
        await self.cache.close()
        self.threads.close()
        self.store.close()


def service_of(request: Request) -> Service:
    service: Service = request.scope["state"]["service"]
    return service


async def _provide(request: Request) -> Service:
    return service_of(request)  # FastAPI would send a plain function to a thread.


Served = Annotated[Service, Depends(_provide)]
