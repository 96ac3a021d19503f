"""Items' pictures, for a page that shows a list."""

from fastapi import APIRouter

from app.http.schemas.items import ItemIds
from app.http.schemas.replies import Pictures
from app.serving.service import Served
from ddcf_core.pictures import picture_of

router = APIRouter(tags=["Items"])


@router.post("/pictures")
async def find_pictures(service: Served, options: ItemIds) -> Pictures:
    """The image address among each item's attributes, for those that have one. Stores nothing."""
    catalogue = (await service.follower.current()).catalogue
    places = {each: at for each in options.item_ids if (at := catalogue.positions.get(each)) is not None}
    found = {each: picture_of(catalogue.item(at).attributes) for each, at in places.items()}
    return {"pictures": {each: address for each, address in found.items() if address}}
