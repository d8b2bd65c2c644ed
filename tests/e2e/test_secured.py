"""Clusters that want TLS, a client certificate or a login, against a real broker."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import confluent_kafka
import pytest
from confluent_kafka.admin import AdminClient

from disruptions import SPAN, trial
from live import Live, Sale, hour, rekeyed, steady_sales, without_one
from product import ENVIRONMENT, FAIL, FAST_BINARY, INCONCLUSIVE, PASS, USAGE, Outcome, Product
from sales import job, query
from servers import PASSWORD, STORE_PASSWORD, SecuredKafka, secured_kafka
from token_server import CLIENT_ID, CLIENT_SECRET, TokenServer, jwt, serve_tokens

MODULES = "org.apache.kafka.common.security"
TRIAL = {"scenario": "trial", "traffic": {"events": 300, "span": "2 windows", "partitions": 2}}
TLS = "security.protocol=SASL_SSL\nssl.ca.location={0}/ca.crt\nsasl.username=ann\n"
PLAIN = TLS + "sasl.mechanism=PLAIN\nsasl.password=${{KAFKA_PASSWORD}}\n"
SCRAM = TLS + "sasl.mechanism=SCRAM-SHA-512\nsasl.password=${{KAFKA_PASSWORD}}\n"
TRUST = f"ssl.truststore.location={{0}}/trust.p12\nssl.truststore.password={STORE_PASSWORD}\n"
JAVA = (
    f"security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n{TRUST}max.block.ms=900\nmax.request.size=900000\n"
    f"sasl.jaas.config={MODULES}.plain.PlainLoginModule required \\\n"
    f'  username="ann" \\\n  password="{PASSWORD}";\n'
)
BEARER = "security.protocol=SASL_SSL\nssl.ca.location={0}/ca.crt\nsasl.mechanism=OAUTHBEARER\n"
OAUTH = (
    BEARER + f"sasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id={CLIENT_ID}\n"
    "sasl.oauthbearer.client.secret=${{SECRET}}\nsasl.oauthbearer.scope=profile kafka\n"
    "sasl.oauthbearer.token.endpoint.url=${{TOKEN_URL}}\n"
)
JAVA_OAUTH = (
    f"security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n{TRUST}"
    "sasl.oauthbearer.token.endpoint.url=${{TOKEN_URL}}\n"
    f"sasl.login.callback.handler.class={MODULES}.oauthbearer.OAuthBearerLoginCallbackHandler\n"
    f"sasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required \\\n"
    f"  clientId='{CLIENT_ID}' clientSecret='{CLIENT_SECRET}' scope='kafka' \\\n"
    "  extension_logicalCluster='lkc-1' extension_identityPoolId='pool-2' \\\n"
    f"  ssl.truststore.location='{{0}}/trust.p12' ssl.truststore.password='{STORE_PASSWORD}';\n"
)
MUTUAL = {
    "librdkafka's keys": "ssl.ca.location={0}/ca.crt\nssl.certificate.location={0}/client.crt\n"
    "ssl.key.location={0}/client.key",
    "PKCS12 stores": f"{TRUST}ssl.keystore.type=PKCS12\nssl.keystore.location={{0}}/client.p12\n"
    f"ssl.keystore.password={STORE_PASSWORD}\nssl.key.password={STORE_PASSWORD}",
    "PEM stores": "ssl.truststore.type=PEM\nssl.truststore.location={0}/ca.crt\nssl.keystore.type=PEM\n"
    "ssl.keystore.location={0}/client.pem",
}


@pytest.fixture(scope="module")
def secured(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SecuredKafka]:
    folder = tmp_path_factory.mktemp("secured")
    Product(FAST_BINARY, folder, os.environ)("cluster", "fetch", timeout=600).expect(PASS)
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "paritydrill"
    home = os.environ.get("KAFKA_HOME") or Path(os.environ.get("PARITYDRILL_CACHE", cache)) / "kafka"
    with secured_kafka(folder, Path(home) / "libs") as server:
        yield server


@pytest.fixture
def tokens() -> Iterator[TokenServer]:
    with serve_tokens() as server:
        yield server


def drill(
    paritydrill: Product, server: SecuredKafka, address: str, settings: str, *flags: Any, **env: str
) -> Outcome:
    """Runs trial.yaml, or else the built-in pipeline, and checks that no secret has come out."""
    if not (scenario := paritydrill.folder / "trial.yaml").exists():
        paritydrill.write(scenario.name, TRIAL)
    file = paritydrill.write("client.conf", settings.format(server.folder))
    arguments = ("run", scenario, "--bootstrap", address, "-F", file, *flags)
    outcome = paritydrill.judge(*arguments, env={"KAFKA_PASSWORD": PASSWORD, "SECRET": CLIENT_SECRET, **env})
    kept = [path.read_bytes() for path in paritydrill.out.rglob("*") if path.is_file()]
    assert kept or outcome.code != PASS
    key_line = (server.folder / "client.key").read_text().split("\n")[2]
    wrong = [env[name] for name in ("KAFKA_PASSWORD", "SECRET") if name in env]
    any_jwt = jwt(1).split(".")[0]
    for secret in (PASSWORD, STORE_PASSWORD, CLIENT_SECRET, any_jwt, key_line, *wrong):
        assert not any(
            secret.encode() in content for content in (*kept, (outcome.stdout + outcome.stderr).encode())
        )
    return outcome


def leaking(paritydrill: Product, leak: str) -> tuple[str, ...]:
    """Flags for a pipeline whose log and hooks print what they should not."""
    keys = {
        "command": f"{leak}; exec '{paritydrill.binary}' reference",
        "version.command": f"{leak}; false",
        "checkpoint.command": leak,
    }
    return tuple(part for key, value in keys.items() for part in ("--set", f"pipeline.{key}={value}"))


def logged(paritydrill: Product) -> str:
    return str(query(paritydrill.out / "trial/packet.db", "SELECT * FROM logs"))


def test_plain_with_a_password_from_the_environment(paritydrill: Product, secured: SecuredKafka) -> None:
    flags = leaking(paritydrill, "printenv PARITYDRILL_CLIENT_SETTINGS")
    report = drill(paritydrill, secured, secured.login, PLAIN, *flags).expect(PASS).report
    assert report["cells"]["compared"] > 0
    assert "sasl.password=[redacted]" in logged(paritydrill)


def test_javas_client_properties(paritydrill: Product, secured: SecuredKafka) -> None:
    flags = leaking(paritydrill, f"cat {paritydrill.folder}/client.conf")
    outcome = drill(paritydrill, secured, secured.login, JAVA, *flags).expect(PASS)
    assert outcome.stderr.count("no equivalent: max.block.ms\n") == 1
    assert "ssl.truststore.password=[redacted]" in logged(paritydrill)


@pytest.mark.parametrize("form", MUTUAL)
def test_mutual_tls(paritydrill: Product, secured: SecuredKafka, form: str) -> None:
    # librdkafka 2.0.2 leaks part of each key store that it opens.
    env = {"LSAN_OPTIONS": "detect_leaks=0"} if form == "PKCS12 stores" else {}
    drill(paritydrill, secured, secured.mutual, MUTUAL[form], "-X", "security.protocol=SSL", **env).expect(
        PASS
    )


def test_pem_written_in_the_file(paritydrill: Product, secured: SecuredKafka) -> None:
    files = {
        "truststore.certificates": "ca.crt",
        "keystore.certificate.chain": "client.crt",
        "keystore.key": "client.key",
    }
    settings = "security.protocol=SSL\n"
    for key, name in files.items():
        settings += f"ssl.{key}=" + " \\\n  ".join((secured.folder / name).read_text().splitlines()) + "\n"
    drill(
        paritydrill,
        secured,
        secured.mutual,
        settings,
        *leaking(paritydrill, f"cat {secured.folder}/client.key"),
    ).expect(PASS)


def test_scram_logs_in_or_blames_the_library(paritydrill: Product, secured: SecuredKafka) -> None:
    report = paritydrill.judge("run", paritydrill.write("trial.yaml", TRIAL)).expect(PASS).report
    version = tuple(map(int, re.findall(r"\d+", report["versions"]["librdkafka"])[:3]))
    outcome = drill(paritydrill, secured, secured.login, SCRAM)
    if version >= (2, 6, 1):
        outcome.expect(PASS)
    else:
        assert "too old for SCRAM on Kafka 4" in outcome.expect(ENVIRONMENT).stderr
        assert "invalid credentials" not in outcome.stderr


def test_scram_logs_in_with_a_new_library(paritydrill_fast: Product, secured: SecuredKafka) -> None:
    (library,) = Path(confluent_kafka.__file__).parent.with_suffix(".libs").glob("librdkafka*")
    drill(paritydrill_fast, secured, secured.login, SCRAM, LD_PRELOAD=str(library)).expect(PASS)


def test_a_wrong_password_is_named(paritydrill: Product, secured: SecuredKafka) -> None:
    outcome = drill(paritydrill, secured, secured.login, PLAIN, KAFKA_PASSWORD="not-the-password")
    assert "check sasl.username and sasl.password" in outcome.expect(ENVIRONMENT).stderr


@pytest.mark.parametrize(
    ("listener", "settings", "code", "message"),
    [
        ("login", PLAIN.replace("ca.crt", "stranger.crt"), ENVIRONMENT, "must hold the broker's authority"),
        ("mutual", "security.protocol=SSL\n" + TRUST, ENVIRONMENT, "wants a client certificate"),
        ("login", JAVA.replace("trust.p12", "trust.jks"), USAGE, "keytool -importkeystore"),
        ("login", JAVA.replace(STORE_PASSWORD, "wrong"), USAGE, "ssl.truststore.password does not open"),
        ("login", PLAIN.replace("KAFKA_PASSWORD", "NO_SUCH"), USAGE, "NO_SUCH is not set"),
    ],
    ids=["unknown authority", "no client certificate", "JKS", "wrong store password", "unset variable"],
)
def test_a_refusal_says_what_to_mend(
    paritydrill: Product, secured: SecuredKafka, listener: str, settings: str, code: int, message: str
) -> None:
    assert message in drill(paritydrill, secured, getattr(secured, listener), settings).expect(code).stderr


@pytest.mark.parametrize(("key", "code"), [("id", INCONCLUSIVE), ("store", FAIL)])
def test_without_describe_configs_only_repeated_keys_rule_compaction_out(
    paritydrill: Product, secured: SecuredKafka, key: str, code: int
) -> None:
    live = Live(paritydrill, secured.plain)
    live.forbid_describing_settings(live.input)
    sales = rekeyed(steady_sales(), lambda sale: getattr(sale, key))
    transaction = live.begin_transaction()
    live.send(sales[:100], transaction)
    live.end_transaction(transaction, live.input)
    live.send(sales[100:])
    # One more than the topic has, as if compaction had removed it.
    live.publish([*sales, Sale("extra", hour(5), 0)])
    report = live.reconcile().expect(code).report
    assert any("DescribeConfigs" in note for note in report["notes"]) == (code == INCONCLUSIVE)
    live.publish(without_one(sales, hour(10)))
    assert live.reconcile().expect(FAIL).report["cells"]["mismatched"] == 1


def one_line(outcome: Outcome, code: int = ENVIRONMENT) -> str:
    (line,) = outcome.expect(code).stderr.splitlines()
    assert "reach a broker" not in line
    return line


def test_oauth_tokens_are_renewed_for_every_client(
    paritydrill: Product, secured: SecuredKafka, tokens: TokenServer
) -> None:
    """The idle member must keep its partitions for longer than any one token lasts."""
    tokens.life_s = 6
    trial(paritydrill, None, {"rebalance": {**SPAN, "hold": "7s"}})
    admin = AdminClient({"bootstrap.servers": secured.plain})
    before = set(admin.list_topics().topics) | {"__consumer_offsets"}
    outcome = drill(paritydrill, secured, secured.login, OAUTH, TOKEN_URL=tokens.url).expect(PASS)
    assert outcome.report["faults"][0]["hits"] > 0
    assert outcome.report["notes"] == []
    assert len(tokens.issued) >= 4, "the harness and its pipeline each need a second token"
    assert set(admin.list_topics().topics) <= before


@pytest.mark.parametrize(
    ("later", "message"),
    [("repeat", "the broker refused the OAuth token"), ("refuse", "cannot renew the OAuth token from")],
)
def test_a_token_that_is_not_renewed_ends_the_drill(
    paritydrill: Product, secured: SecuredKafka, tokens: TokenServer, later: str, message: str
) -> None:
    tokens.life_s, tokens.later = 3, later
    flags = ("--set", "pipeline.setup=sleep 3", "--set", "pipeline.command=sleep 600")
    outcome = drill(paritydrill, secured, secured.login, OAUTH, *flags, TOKEN_URL=tokens.url)
    assert message in outcome.expect(ENVIRONMENT).stderr


def test_javas_oauth_settings_serve_a_job_on_librdkafka(paritydrill: Product, secured: SecuredKafka) -> None:
    talkative = job(
        command=f"printenv PARITYDRILL_CLIENT_SETTINGS; echo got {jwt(1)[:3]}$REST; {job()['command']}"
    )
    trial(paritydrill, talkative, events=200)
    with serve_tokens(secured.folder / "broker.pem") as tokens:
        env = {"TOKEN_URL": tokens.url, "REST": jwt(1)[3:]}
        outcome = drill(paritydrill, secured, secured.login, JAVA_OAUTH, **env).expect(PASS)
    assert "note:" not in outcome.stderr
    assert "got [redacted]" in logged(paritydrill)
    assert "sasl.oauthbearer.extensions=logicalCluster=lkc-1,identityPoolId=pool-2" in logged(paritydrill)


def test_a_command_may_print_the_token(paritydrill: Product, secured: SecuredKafka) -> None:
    command = f"cat /proc/$$/cmdline >>{paritydrill.folder}/arguments; echo {jwt(600)}"
    drill(paritydrill, secured, secured.login, BEARER, PARITYDRILL_TOKEN_COMMAND=command).expect(PASS)
    arguments = (paritydrill.folder / "arguments").read_text()
    assert arguments.count("eval") == 2, "once for the harness, and once for its pipeline"
    assert "eyJ" not in arguments


def test_a_wrong_secret_is_one_line(paritydrill: Product, secured: SecuredKafka, tokens: TokenServer) -> None:
    outcome = drill(paritydrill, secured, secured.login, OAUTH, TOKEN_URL=tokens.url, SECRET="not-the-secret")
    assert one_line(outcome).endswith(
        f"cannot get an OAuth token from {tokens.url}: it answered HTTP 401: invalid_client: "
        f"No {CLIENT_ID}:[redacted] in Basic [redacted]; check the client's ID, secret and scope"
    )
    assert len(tokens.paths) == 1


def test_a_token_that_the_broker_refuses_is_one_line(
    paritydrill: Product, secured: SecuredKafka, tokens: TokenServer
) -> None:
    flags = ("-X", "sasl.oauthbearer.scope=profile")
    outcome = drill(paritydrill, secured, secured.login, OAUTH, *flags, TOKEN_URL=tokens.url)
    assert "the broker refused the OAuth token" in one_line(outcome)


def test_the_secret_goes_to_no_other_address_and_no_unknown_server(
    paritydrill: Product, secured: SecuredKafka, tokens: TokenServer
) -> None:
    outcome = drill(paritydrill, secured, secured.login, OAUTH, TOKEN_URL=f"{tokens.url}/moved")
    assert "HTTP 307; a redirect is not followed" in one_line(outcome)
    assert tokens.paths == ["/token/moved"]
    with serve_tokens(secured.folder / "broker.pem") as stranger:
        outcome = drill(
            paritydrill, secured, secured.login, OAUTH, TOKEN_URL=stranger.url, https_proxy=tokens.url
        )
    assert "must hold the token server's authority" in one_line(outcome)
    assert stranger.paths == []


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("", USAGE, "needs a token, and nothing supplies one"),
        ("echo no >&2; echo profile >&2; exit 3", ENVIRONMENT, "it exited with status 3: no profile"),
        (f"echo {PASSWORD}; exit 3", ENVIRONMENT, "status 3; what it printed is not shown"),
        (f"echo token is {PASSWORD}", ENVIRONMENT, "neither a token alone nor a JSON object"),
    ],
    ids=["none", "fails", "prints and fails", "prints more"],
)
def test_a_missing_token_is_one_line(
    paritydrill: Product, secured: SecuredKafka, command: str, code: int, message: str
) -> None:
    outcome = drill(paritydrill, secured, secured.login, BEARER, PARITYDRILL_TOKEN_COMMAND=command)
    assert message in one_line(outcome, code)
