"""Avro as fastavro writes and reads it, and a stand-in for a user's schema registry."""

import io
import json
import re
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import fastavro

from product import PASS, Product
from sales import CONTRACT, query

MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}


def record(name: str, **fields: Any) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


SALE = record("shop.Sale", id="string", at=MILLIS, store="string", amount=MONEY)
ROW = record("shop.Row", window_start=MILLIS, store="string", sales="long", revenue=MONEY)


def contract(**events: Any) -> dict[str, Any]:
    """The sales contract, with these keys added to its events."""
    declared: Any = CONTRACT["events"]
    return {**CONTRACT, "events": {**declared, **events}}


def encode(schema: Any, value: Any) -> bytes:
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def decode(schema: Any, datum: bytes) -> Any:
    source = io.BytesIO(datum)
    value = fastavro.schemaless_reader(source, schema)
    assert source.read() == b""
    return value


def framed(number: int, schema: Any, value: Any) -> bytes:
    return b"\0" + number.to_bytes(4, "big") + encode(schema, value)


def id_of(payload: bytes) -> int:
    return int.from_bytes(payload[1:5], "big")


def container(schema: Any, values: list[Any], codec: str = "null") -> bytes:
    out = io.BytesIO()
    fastavro.writer(out, schema, values, codec=codec, sync_interval=2000)
    return out.getvalue()


def kept_schemas(packet: object) -> dict[str, Any]:
    """By ID or GUID. None for one that the registry did not know."""
    rows = query(Path(str(packet)), "SELECT substr(name, 8), content FROM library WHERE name LIKE 'schema:%'")
    return {tag: None if text == b"unknown" else json.loads(text) for tag, text in rows}


def exported(product: Product, packet: object) -> list[Any]:
    """The packet's input as kcat's lines, with bytes for the key and payload."""
    with product.start("export", packet, "events") as process:
        assert process.stdout is not None
        assert isinstance(process.stdout, io.TextIOWrapper)
        text = process.stdout.buffer.read().decode("latin-1")
    assert process.returncode == PASS
    lines = [json.loads(line) for line in text.split("\n") if line]
    for line in lines:
        line.update({n: line[n].encode("latin-1") for n in ("key", "payload") if line[n] is not None})
    return lines


@dataclass
class Registry:
    """Confluent's API, as far as its documentation describes it, under a path prefix."""

    url: str = ""
    schemas: dict[str, Any] = field(default_factory=dict)  # replies, by ID or GUID
    subjects: dict[str, list[int]] = field(default_factory=dict)
    soft_deleted: dict[str, list[int]] = field(default_factory=dict)
    in_context: dict[tuple[str, str], Any] = field(default_factory=dict)  # other replies, by subject and ID
    retry_after: list[str] = field(default_factory=list)  # each is sent with a 429, in turn
    requests: list[str] = field(default_factory=list)
    authorization: str | None = None
    refusal: tuple[int, bytes] | None = None
    awake: threading.Event = field(default_factory=threading.Event)
    next_id: int = 41

    def add(self, subject: str, schema: Any, **more: Any) -> int:
        reply = {"schema": schema if isinstance(schema, str) else json.dumps(schema), **more}
        number = next((int(n) for n, r in self.schemas.items() if r == reply and n.isdigit()), self.next_id)
        self.next_id += number == self.next_id
        self.schemas[str(number)] = reply
        if number not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(number)
        return number

    def changes(self) -> list[str]:
        return [request for request in self.requests if not request.startswith("GET")]

    def answer(self, method: str, path: str, options: dict[str, str], body: bytes) -> tuple[int, Any]:
        if found := re.fullmatch(r"/sr/schemas/(?:ids|guids)/(.+)", path):
            reply = self.in_context.get((options.get("subject", ""), found[1]), self.schemas.get(found[1]))
            return (200, reply) if reply else (404, {"error_code": 40403, "message": "Schema not found"})
        if not (found := re.fullmatch(r"/sr/subjects/([^/]+)(/versions)?(?:/(\w+))?", path)):
            return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        subject = unquote(found[1])
        if method == "POST":
            number = self.add(subject, **json.loads(body))
            return 200, {"id": number} | (
                {} if found[2] else {"version": self.subjects[subject].index(number) + 1}
            )
        if options.get("permanent") == "true" and subject in self.subjects:
            return 404, {"error_code": 40405, "message": "Subject was not deleted first"}
        if options.get("permanent") == "true" and subject in self.soft_deleted:
            return 200, self.soft_deleted.pop(subject)
        if options.get("deleted") == "true" and subject in self.soft_deleted and not found[3]:
            return 200, list(range(1, len(self.soft_deleted[subject]) + 1))
        if subject not in self.subjects:
            return 404, {"error_code": 40401, "message": "Subject not found"}
        numbers = self.subjects.pop(subject) if method == "DELETE" else self.subjects[subject]
        if method == "DELETE":
            self.soft_deleted.setdefault(subject, []).extend(numbers)
        if not found[3]:
            return 200, list(range(1, len(numbers) + 1))
        number = numbers[-1 if found[3] == "latest" else int(found[3]) - 1]
        return 200, {"id": number, **self.schemas[str(number)]}


@contextmanager
def serve_registry(certificate: Path | None = None) -> Iterator[Registry]:
    """With a certificate, which holds its key too, it speaks TLS."""
    registry = Registry()
    registry.awake.set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = urlsplit(self.path).path
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            registry.requests.append(f"{self.command} {path}")
            registry.awake.wait()
            if (given := self.headers.get("Authorization")) != registry.authorization:
                status, reply = 401, {"error_code": 401, "message": f"Unauthorized: {given}"}
            elif registry.retry_after:
                status, reply = 429, {"error_code": 42901, "message": "Too many requests"}
            else:
                options = dict(parse_qsl(urlsplit(self.path).query))
                status, reply = registry.answer(self.command, path, options, body)
            status, text = registry.refusal or (status, json.dumps(reply).encode())
            self.send_response(status)
            if registry.retry_after:
                self.send_header("Retry-After", registry.retry_after.pop(0))
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        def do_POST(self) -> None:
            self.do_GET()

        def do_DELETE(self) -> None:
            self.do_GET()

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        registry.url = f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}/sr"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield registry
        finally:
            registry.awake.set()
            server.shutdown()
