"""Exports that need no flag, with their makers' column names."""

import pytest

TIME = 1700000000
ORDERS = {
    "Shopify": (
        "Name,Email,Financial Status,Paid at,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,"
        "Lineitem sku,Billing Name,Id,Tags\n"
        "#1,ann,paid,2023-11-15 09:00:00 +0100,9,2023-11-14 23:13:20 +0100,2,Mug,4,M,Ann,55,vip\n"
        "#1,,,,,,1,Pen,1,,,,\n"
        "#2,,refunded,,4,2023-11-14 23:13:20 +0100,1,Mug,4,M,,56,\n"
        "#3,bob,voided,,4,2023-11-14 23:13:20 +0100,1,Mug,4,M,Bob,57,\n"
    ),
    "WooCommerce": (
        "order_id,order_number,order_date,status,customer_id,billing_email,item_id,item_product_id,item_name,"
        "item_sku,item_quantity\n"
        "#1,A,2023-11-14 22:13:20,completed,ann,a@example.org,801,7,Mug,M,2\n"
        "#1,A,2023-11-14 22:13:20,completed,ann,a@example.org,802,Pen,Pen,,1\n"
        "#2,B,2023-11-14 22:13:20,wc-refunded,0,g@example.org,803,7,Mug,M,1\n"
        "#3,C,2023-11-14 22:13:20,failed,bob,b@example.org,804,7,Mug,M,1\n"
    ),
    "WooCommerce's Advanced Order Export": (
        "Order Number,Order Status,Order Date,Email (Billing),Order Total Amount,SKU,Item #,Item Name,"
        "Quantity (- Refund),Item Cost\n"
        "#1,Completed,2023-11-14 22:13:20,ann,9,M,1,Mug,2,4\n"
        "#1,Completed,2023-11-14 22:13:20,ann,9,,2,Pen,1,1\n"
        "#2,Refunded,2023-11-14 22:13:20,,4,M,1,Mug,0,4\n"
        "#3,Cancelled,2023-11-14 22:13:20,bob,4,M,1,Mug,1,4\n"
    ),
    "Google Analytics": (
        "event_date,event_timestamp,event_name,user_id,user_pseudo_id,ecommerce.transaction_id,items.item_id,"
        "items.item_name,items.price,items.quantity\n"
        f"20231114,{TIME}000000,purchase,ann,1.2,#1,M,Mug,4,2\n"
        f"20231114,{TIME}000000,purchase,,ann,#1,(not set),Pen,1,\n"
        f"20231114,{TIME}000000,refund,,,#2,M,Mug,4,1\n"
        f"20231114,{TIME}000000,page_view,,3.4,(not set),(not set),(not set),,\n"
    ),
}


@pytest.mark.parametrize("vendor", ORDERS)
def test_orders(files, vendor):
    assert files.events(ORDERS[vendor]) == [
        ("ann", "M", "purchase", TIME, 2, "#1"),
        ("ann", "Pen", "purchase", TIME, 1, "#1"),
        (None, "M", "return", TIME, 1, "#2"),
    ]
    assert [edit[:2] for edit in files.edits] == [("M", "Mug"), ("Pen", "Pen")]
    assert "passed over 1 rows" in files.summary


def test_personalize_s_interactions(files):
    content = f"USER_ID,ITEM_ID,EVENT_TYPE,EVENT_VALUE,TIMESTAMP,IMPRESSION\nu,i,Watch,0.8,{TIME},a|b\n"
    assert files.events(content) == [("u", "i", "watch", TIME, 1, None)]


@pytest.mark.parametrize(
    ("content", "title", "price"),
    [
        (
            "Handle,Title,Body (HTML),Vendor,Product Category,Type,Tags,Variant SKU,Variant Price,Image Src\n"
            "mug,Mug,Big,Acme,,Gifts|Kitchen,new,S,3,a.jpg\nmug,,,,,,,M,4.5,\nmug,,,,,,,,,b.jpg\n",
            "Mug",
            "variant_price",
        ),
        (
            "ID,Type,SKU,Name,Published,Short description,Description,Regular price,Categories,Tags\n"
            '7,simple,M,Mug,1,Big,,4.5,"Gifts, Kitchen",new\n',
            "Mug",
            "regular_price",
        ),
        (
            f"ITEM_ID,PRICE,CATEGORY_L1,DESCRIPTION,CREATION_TIMESTAMP\nM,4.5,Gifts|Kitchen,Big,{TIME}\n",
            None,
            "PRICE",
        ),
        (
            "item_id:token\tmovie_title:token_seq\tprice:float\tclass:token_seq\tdescription:token_seq\n"
            "M\tMug\t4.5\tGifts Kitchen\tBig\n",
            "Mug",
            "price",
        ),
    ],
    ids=["Shopify", "WooCommerce", "Personalize", "RecBole"],
)
def test_catalogues(files, content, title, price):
    assert files.items(content)[-1] == ("M", title, ("Gifts", "Kitchen"), None)
    assert (files.edits[-1].description, files.edits[-1].attributes[price]) == ("Big", 4.5)
