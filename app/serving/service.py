"""The parts of one worker, put together."""

from typing import Annotated

from fastapi import Depends, Request

from app.serving.cache import ProfileCache
from app.serving.freshness import Live
from app.serving.intent_names import IntentNames
from app.serving.lists import Recommender
from app.serving.threads import Threads
from app.serving.writer import RatingWriter
from app.settings import Settings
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
