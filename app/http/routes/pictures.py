"""Items' pictures, for a page that shows a list."""

from fastapi import APIRouter

from app.http.schemas.items import ItemIds
from app.http.schemas.replies import Pictures
from app.serving.service import Served
from ddcf_core.pictures import picture_of

router = APIRouter(tags=["Items"])


@router.post("/pictures")
def find_pictures(service: Served, options: ItemIds) -> Pictures:
    """The image address among each item's attributes, for those that have one. Stores nothing."""
    found = {item.id: picture_of(item.attributes) for item in service.store.items_by_id(options.item_ids)}
    return {"pictures": {each: address for each, address in found.items() if address}}
