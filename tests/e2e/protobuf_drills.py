"""A pipeline file for protobuf_job.py."""

import shlex
import sys
from pathlib import Path
from typing import Any

from avros import contract
from product import Product
from protos import SHOP_FILES, descriptor_set


def shop_contract(product: Product, **events: Any) -> dict[str, Any]:
    """Also writes the schema's files, and `shop.desc`."""
    for name, text in SHOP_FILES.items():
        product.write(name, text)
    product.write("shop.desc", descriptor_set(SHOP_FILES))
    return contract(**{"proto": "shop.proto", "message": "shop.Sale", "time": "at", **events})


def confluent_job(product: Product, manner: str, **events: Any) -> dict[str, Any]:
    job = Path(__file__).with_name("protobuf_job.py")
    return {
        "contract": shop_contract(product, **events),
        "command": shlex.join([sys.executable, str(job), str(product.folder / "shop.desc"), manner]),
        "ready": {"log": "is reading"},
        "drain": {"settle": "200ms"},
        "results": {"hourly_sales": {"mode": "upsert", "key_format": "protobuf", "value_format": "protobuf"}},
    }
