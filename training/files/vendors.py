"""Exports whose columns do not mean what their names suggest. Names are written as `names.key` gives them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from training.files.names import key


class Vendor(NamedTuple):
    name: str = ""
    marks: Sequence[str] = ()  # The export has all the columns of one of these.
    columns: Mapping[str, str] = {}  # By role. In each row, the first filled one counts.
    group: str = ""  # Rows that share this column's value repeat only what differs from their first,
    own: tuple[str, ...] = ()  # which is the columns whose names start like this.
    needs: str = ""  # A row with none of these is about no item.
    guest: tuple[str, ...] = ()
    kinds: Mapping[str, str] = {}


LOGS = (
    Vendor(
        "Shopify",
        ["name lineitemquantity"],
        {"order": "name", "user": "email", "item": "lineitemsku lineitemname", "title": "lineitemname"}
        | {"quantity": "lineitemquantity", "time": "createdat"},
        group="name",
        own=("lineitem",),
    ),
    Vendor(  # Its `item_id` and `Item #` number the order's lines.
        "WooCommerce",
        ["itemproductid", "ordernumber itemsku", "ordernumber itemcost", "billingemail", "customeruser"],
        {"item": "itemsku sku itemproductid productid itemname", "order": "orderid ordernumber"}
        | {"user": "customerid customeruser customeruserid", "title": "itemname productname name"},
        guest=("0",),
    ),
    Vendor(
        "Google Analytics",
        ["eventname userpseudoid", "eventname eventtimestamp itemid"],
        {"item": "itemid itemname", "title": "itemname"},
        needs="itemid itemname",
        kinds={"refund": "return", "view_item_list": "impression", "view_promotion": "impression"},
    ),
)
CATALOGUES = (
    Vendor(
        "Shopify",
        ["handle variantsku"],
        {
            "id": "variantsku title",
            "title": "title",
            "categories": "productcategory type",
            "description": "body",
        },
        group="handle",
        own=("variant", "option", "image"),
        needs="variantsku variantprice",
    ),
    Vendor(
        "Shopify",
        ["urlhandle sku"],
        {"id": "sku title", "title": "title", "categories": "productcategory type"},
        group="urlhandle",
        own=("sku", "barcode", "price", "compare", "option", "variant"),
        needs="sku price",
    ),
    Vendor(
        "WooCommerce",
        ["sku regularprice"],
        {"id": "sku id", "description": "description shortdescription"},
    ),
)


def vendor_of(names: Sequence[str], vendors: Sequence[Vendor]) -> Vendor:
    keys = {*map(key, names)}
    fitting = (vendor for vendor in vendors if any({*mark.split()} <= keys for mark in vendor.marks))
    return next(fitting, Vendor())
