"""An OAuth token server on loopback, for the client credentials grant of RFC 6749. Its JWTs are unsigned."""

import base64
import json
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

CLIENT_ID = "drill-client"
CLIENT_SECRET = "open-sesame+1001"
REQUIRED_SCOPE = "kafka"


def jwt(life_s: float, scope: str = REQUIRED_SCOPE) -> str:
    claims = {"sub": CLIENT_ID, "scope": scope.split(), "iat": time.time() - 1, "exp": time.time() + life_s}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


@dataclass
class TokenServer:
    url: str = ""
    life_s: int = 600
    # After its first token it may "renew", "refuse", or "repeat" that token as if it were new.
    later: str = "renew"
    issued: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)

    def answer(self, authorization: str, form: dict[str, list[str]]) -> tuple[int, Any]:
        given = base64.b64decode(authorization.removeprefix("Basic ")).decode()
        if given != f"{CLIENT_ID}:{CLIENT_SECRET}":
            return 401, {"error": "invalid_client", "error_description": f"No {given}\r\nin {authorization}"}
        if form["grant_type"] != ["client_credentials"] or (self.issued and self.later == "refuse"):
            return 400, {"error": "unauthorized_client"}
        repeats = self.issued and self.later == "repeat"
        self.issued.append(self.issued[0] if repeats else jwt(self.life_s, form.get("scope", [""])[0]))
        return 200, {"access_token": self.issued[-1], "token_type": "Bearer", "expires_in": self.life_s}


@contextmanager
def serve_tokens(certificate: Path | None = None) -> Iterator[TokenServer]:
    """With a certificate, which holds its key too, it speaks TLS. Any path but /token redirects to that."""
    tokens = TokenServer()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            tokens.paths.append(self.path)
            is_here = self.path == "/token"
            status, reply = tokens.answer(self.headers["Authorization"], form) if is_here else (307, {})
            text = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Location", tokens.url)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        tokens.url = f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}/token"
        threading.Thread(target=server.serve_forever, args=(0.1,)).start()
        try:
            yield tokens
        finally:
            server.shutdown()
