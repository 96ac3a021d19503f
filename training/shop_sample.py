"""A synthetic shop's year, for the demo and the manual. Every customer, product and order is invented."""

from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import numpy as np

from ddcf_core.records.times import DAY
from training.sample import write_tables

# Each aisle has pairs of things that go together, with their usual prices. The second of a pair is used up.
AISLES = {
    "Coffee": "Coffee Grinder 30, Coffee Beans 8, Pour-Over Jug 22, Paper Filters 4",
    "Baking": "Cake Tin 12, Baking Paper 3, Muffin Tray 10, Muffin Cases 2",
    "Garden": "Plant Pot 9, Potting Soil 5, Bird Feeder 16, Bird Seed 4",
    "Stationery": "Fountain Pen 24, Ink Cartridges 4, Ring Binder 6, Refill Pad 3",
    "Bath": "Soap Dish 8, Soap Bar 3, Safety Razor 26, Razor Blades 5",
    "Pets": "Dog Bowl 11, Dog Biscuits 6, Litter Tray 14, Cat Litter 7",
    "Camping": "Camping Stove 38, Gas Canister 6, Head Torch 18, Torch Batteries 4",
    "Christmas": "Christmas Lantern 15, Christmas Candles 4, Christmas Stocking 9, Christmas Sweets 3",
}
BRANDS = {
    "Alder": 1.0,
    "Brixby": 0.7,
    "Corvo": 1.6,
    "Dunmore": 1.2,
    "Elkin": 0.8,
    "Fenwold": 1.0,
}  # price levels
START, DAYS = datetime(2024, 1, 1, 8, tzinfo=UTC).timestamp(), 350
ADVENT, LATE_DEBUT = 240, 335  # Days on which Christmas begins to sell, and the last brand's range appears.
SHAPE = len(AISLES), 2, len(BRANDS), 2  # aisle, pair, brand, whether it is the one that is used up


def write(folder: Path, customers: int = 600, guests: int = 700, seed: int = 0) -> tuple[Path, Path]:
    """Write `orders.csv` and `products.csv` as a shop would export them, and return their paths."""
    rng = np.random.default_rng(seed)
    orders = [
        order
        for number in range(customers)
        for order in _orders(str(number + 1), int(rng.integers(3, 12)), rng)
    ]
    orders += [order for _ in range(guests) for order in _orders("", 1, rng)]
    lines: list[tuple[object, ...]] = [("order_id", "customer_id", "sku", "quantity", "order_date")]
    for number, (time, customer, quantities) in enumerate(sorted(orders, key=lambda order: order[0]), 10_001):
        lines += [(number, customer, sku, quantity, _date(time)) for sku, quantity in quantities.items()]
    return write_tables(folder, {"orders.csv": lines, "products.csv": _products(rng)})


def _products(rng: np.random.Generator) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = [
        ("sku", "title", "category", "brand", "price", "in_stock", "created_at")
    ]
    for place in product(*map(range, SHAPE)):
        (aisle, things), (brand, level) = [*AISLES.items()][place[0]], [*BRANDS.items()][place[2]]
        thing, price = things.split(", ")[2 * place[1] + place[3]].rsplit(" ", 1)
        created = _date(START + DAY * LATE_DEBUT * (place[2] == len(BRANDS) - 1))
        stocked = "true" if rng.random() < 0.9 else "false"
        rows.append(
            (_sku(*place), f"{brand} {thing}", aisle, brand, f"{int(price) * level:.2f}", stocked, created)
        )
    return rows


def _orders(customer: str, count: int, rng: np.random.Generator) -> list[tuple[float, str, dict[int, int]]]:
    """Someone with two aisles and a brand buys a thing once, then what it uses up. Returns are negative."""
    aisles, favourite = rng.permutation(len(AISLES) - 1)[:2].tolist(), int(rng.integers(len(BRANDS) - 1))
    cheer = 0.9 if rng.random() < 0.3 else 0.1
    orders, owned = [], dict[tuple[int, int], int]()
    for day in np.sort(rng.choice(DAYS, count, replace=False)).tolist():
        time, quantities = START + day * DAY + int(rng.integers(DAY // 2)), {}
        for _ in range(rng.integers(1, 4)):
            festive = day > ADVENT and rng.random() < cheer
            pair = len(AISLES) - 1 if festive else aisles[int(rng.random() < 0.35)], int(rng.integers(2))
            if pair not in owned or rng.random() < 0.25:
                on_sale = len(BRANDS) - (day < LATE_DEBUT)
                owned[pair] = favourite if rng.random() < 0.4 else int(rng.integers(on_sale))
                quantities[_sku(*pair, owned[pair], 0)] = 1
                if rng.random() < 0.05 and day < DAYS - 7:
                    orders.append((time + 6 * DAY, customer, {_sku(*pair, owned[pair], 0): -1}))
            if rng.random() < 0.8:
                quantities[_sku(*pair, owned[pair], 1)] = int(rng.integers(1, 4))
        orders.append((time, customer, quantities))
    return orders


def _sku(*place: int) -> int:
    return int(np.ravel_multi_index(place, SHAPE)) + 1


def _date(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}"
