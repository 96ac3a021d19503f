"""Which of an item's attributes is its picture."""

import re
from collections.abc import Mapping

from ddcf_core.records.items import Attribute

NAMES = re.compile(r"image|img|picture|photo|thumb|poster|cover", re.IGNORECASE)
ADDRESS = re.compile(r"https?://\S+?(?=[,|;]\s*https?://|\s|$)", re.IGNORECASE)  # The first of several.
ENDINGS = re.compile(r"\.(avif|gif|jpe?g|png|svg|webp)(\?|$)", re.IGNORECASE)


def picture_of(attributes: Mapping[str, Attribute]) -> str | None:
    """The first web address that an attribute's name, or its own ending, marks as an image."""
    for name, value in attributes.items():
        first = value[0] if isinstance(value, list) and value else value
        address = ADDRESS.match(first) if isinstance(first, str) else None
        if address and (NAMES.search(name) or ENDINGS.search(address[0])):
            return address[0]
    return None
