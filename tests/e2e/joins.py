"""The contract and the pipeline file of join_job.py."""

import shlex
import sys
from pathlib import Path
from typing import Any

TIME = {"field": "at", "format": "epoch_ms"}
CONTRACT: dict[str, Any] = {
    "contract": "shop",
    "inputs": {
        "orders": {
            "id": "order_id",
            "time": TIME,
            "key": "order_id",
            "fields": {"total": "integer"},
            "dedup": {"by": ["order_id"]},
        },
        "payments": {
            "id": "payment_id",
            "time": TIME,
            "key": "order_id",
            "fields": {"order_id": {"type": "string", "refers": "orders.order_id", "within": "10m"}},
            "dedup": {"by": ["payment_id"]},
        },
    },
    "metrics": [
        {
            "name": "paid_orders",
            "sql": """select p.payment_id, o.total from orders o join payments p using (order_id)
                      where p."at" between o."at" and o."at" + interval 10 minute""",
            "key": ["payment_id"],
            "lateness": {"allowed": "5m"},
        },
        {
            "name": "hourly_payments",
            "input": "payments",
            "window": "1h",
            "measures": {"payments": "count"},
            "lateness": {"allowed": "5m"},
        },
    ],
}


def join_job(*arguments: str, **keys: Any) -> dict[str, Any]:
    script = shlex.join([sys.executable, str(Path(__file__).with_name("join_job.py")), *arguments])
    return {
        "contract": CONTRACT,
        "command": f"exec {script}",
        "ready": {"log": "job is reading"},
        "drain": {"settle": "200ms"},
        **keys,
    }
