"""Servers that tests start on loopback, and end: PostgreSQL, and a Kafka that wants TLS and a login."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sales import wait_for
from token_server import REQUIRED_SCOPE

PASSWORD = "correct-horse-4711"
STORE_PASSWORD = "battery-staple-0815"


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def run(*arguments: object, **options: Any) -> None:
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def postgres() -> Iterator[list[str]]:
    """Gives the psql command that reaches it."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(
        found[-1] if found else shutil.which("initdb") or "PostgreSQL is not installed/initdb"
    ).parent
    (port,) = free_ports(1)
    # PostgreSQL refuses to run as root, and pytest's folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        options: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        run(
            programs / "initdb",
            "-D",
            "data",
            "-U",
            "drill",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
            **options,
        )
        settings = f"-h 127.0.0.1 -p {port} -k '' -F -c timezone=Asia/Kolkata"
        run(programs / "pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", settings, **options)
        try:
            yield [
                str(programs / "psql"),
                "-Xq",
                "-vON_ERROR_STOP=1",
                f"postgresql://drill@127.0.0.1:{port}/postgres",
            ]
        finally:
            run(programs / "pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate", **options)


@dataclass(frozen=True)
class SecuredKafka:
    folder: Path
    login: str  # the address of SASL over TLS
    mutual: str  # the address that wants a client certificate
    plain: str  # the address that wants neither


def make_certificates(folder: Path) -> None:
    def openssl(line: str) -> None:
        run("openssl", *line.split(), cwd=folder)

    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for name in ("ca", "stranger"):
        openssl(f"{new} -subj /CN={name} -keyout {name}.key -out {name}.crt")
    for name in ("broker", "client"):
        openssl(
            f"{new} -subj /CN={name} -keyout {name}.key -out {name}.crt -CA ca.crt -CAkey ca.key "
            "-addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext basicConstraints=CA:FALSE"
        )
        (folder / f"{name}.pem").write_text(
            "".join((folder / f"{name}.{end}").read_text() for end in ("key", "crt"))
        )
    openssl(f"pkcs12 -export -in client.crt -inkey client.key -out client.p12 -passout pass:{STORE_PASSWORD}")
    for name, store, kind in [("stranger", "p12", "PKCS12"), ("ca", "p12", "PKCS12"), ("ca", "jks", "JKS")]:
        line = (
            f"-importcert -noprompt -alias {name} -file {name}.crt -keystore trust.{store} -storetype {kind}"
        )
        run("keytool", "-J-XX:TieredStopAtLevel=1", *line.split(), "-storepass", STORE_PASSWORD, cwd=folder)


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def secured_kafka(folder: Path, jars: Path) -> Iterator[SecuredKafka]:
    make_certificates(folder)
    ports = free_ports(4)
    inner, login, mutual, controller = (f"127.0.0.1:{port}" for port in ports)
    modules = "org.apache.kafka.common.security"
    plain = f'{modules}.plain.PlainLoginModule required user_ann="{PASSWORD}";'
    oauth = (
        f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker" '
        f'unsecuredValidatorRequiredScope="{REQUIRED_SCOPE}";'
    )
    properties = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "log.dirs": "data",
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "INNER",
        "listeners": f"INNER://{inner},LOGIN://{login},MUTUAL://{mutual},CONTROLLER://{controller}",
        "listener.security.protocol.map": "INNER:PLAINTEXT,LOGIN:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT",
        "listener.name.mutual.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": "ca.crt",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.login.oauthbearer.sasl.jaas.config": oauth,
        # With any such limit, a connection is also closed once its token has expired.
        "listener.name.login.oauthbearer.connections.max.reauth.ms": 3600000,
        "listener.name.login.plain.sasl.jaas.config": plain,
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "transaction.state.log.num.partitions": 1,
        "group.initial.rebalance.delay.ms": 0,
        "broker.session.timeout.ms": 120000,
        "log.cleaner.dedupe.buffer.size": 8 << 20,
    }
    (folder / "server.properties").write_text(
        "".join(f"{key}={value}\n" for key, value in properties.items())
    )
    java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{jars}/*"]
    user = f"SCRAM-SHA-512=[name=ann,password={PASSWORD}]"
    storage = ("format", "-t", "c2VjdXJlZC1rYWZrYS0wMQ", "-c", "server.properties", "--add-scram", user)
    run(*java, "kafka.tools.StorageTool", *storage, cwd=folder)
    log = folder / "log"
    with log.open("w") as output:
        broker = subprocess.Popen(
            [*java, "kafka.Kafka", "server.properties"], cwd=folder, stdout=output, stderr=output
        )
    try:
        wait_for(lambda: broker.poll() is not None or all(map(accepts, ports)))
        assert broker.poll() is None, log.read_text()[-4000:]
        yield SecuredKafka(folder, login, mutual, inner)
    finally:
        broker.kill()
        broker.wait()
