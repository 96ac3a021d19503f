import pytest

from ddcf_core.pictures import picture_of

SHOP = "https://shop.example"


@pytest.mark.parametrize(
    ("attributes", "picture"),
    [
        ({"link": f"{SHOP}/p/1", "image_link": f"{SHOP}/i/1"}, f"{SHOP}/i/1"),
        ({"bild": f"{SHOP}/1.JPG?v=2"}, f"{SHOP}/1.JPG?v=2"),
        ({"Images": f"{SHOP}/w_9,h_9/1.png, {SHOP}/2.png"}, f"{SHOP}/w_9,h_9/1.png"),
        ({"photos": [f"{SHOP}/1", f"{SHOP}/2"]}, f"{SHOP}/1"),
        ({"cover": "hardback", "image": "javascript:alert(1)", "thumbs": 3, "photos": []}, None),
    ],
)
def test_the_picture_is_found_among_the_attributes(attributes, picture):
    assert picture_of(attributes) == picture
