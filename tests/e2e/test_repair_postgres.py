"""The script of `repair --postgres`, on a real PostgreSQL."""

import json
import shlex
import subprocess

import pytest

import servers
from product import FAIL, PASS
from sales import wait_for
from takings import REPAIRED_WINDOWS, RIGHT, WRONG, reconcile
from tills import rows_of, steady_sales

COLUMNS = "window_start timestamptz, till text, n bigint, total numeric(12, 2), rev int default 3"


class Database:
    def __init__(self, command):
        self.command = command
        self.source = {"command": shlex.join([*command, "--csv", "-c", "table takings"]), "version": "rev"}

    def run(self, *arguments):
        return subprocess.run([*self.command, *map(str, arguments)], capture_output=True, text=True)

    def __call__(self, statement):
        done = self.run("-Atc", statement)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(self):
        return subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)

    def fill(self, columns, rows):
        literal = json.dumps([row | {"rev": 3} for row in rows]).replace("'", "''")
        self(f"create table takings ({columns})")
        self(f"insert into takings select * from json_populate_recordset(null::takings, '{literal}')")

    def rows(self):
        """With each row's transaction, which shows one that was written again."""
        return self("select *, xmin from takings order by 1, 2")


@pytest.fixture(scope="module")
def server():
    with servers.postgres() as command:
        yield Database(command)


@pytest.fixture
def database(server):
    server("drop schema public cascade; create schema public")
    return server


def script_for(paritydrill, database, *flags, **options):
    packet = reconcile(paritydrill, database.source, **options).expect(FAIL).report["packet"]
    paritydrill("repair", packet, "--postgres", "repair.sql", "--apply", *flags).expect(PASS)
    return paritydrill.folder / "repair.sql"


@pytest.mark.parametrize(
    "columns",
    [
        COLUMNS + ", primary key (window_start, till)",
        "window_start timestamp, till varchar(4), n int, total double precision, rev smallint",
        "window_start text, till text, n text, total text, rev text, loaded timestamptz default now()",
    ],
)
def test_the_script_repairs_once(paritydrill, database, columns):
    database.fill(columns, WRONG)
    script = script_for(paritydrill, database, "--approver", "finance", "--table", "public.takings")
    assert database.run("-f", script).returncode == 0
    reconcile(paritydrill, database.source).expect(PASS)
    assert database(
        "select n, total::numeric(12, 2), rev from takings order by window_start, till"
    ).split() == [
        f"{row['n']}|{float(row['total']):.2f}|{4 if row['window_start'] in REPAIRED_WINDOWS else 3}"
        for row in RIGHT
    ]
    before = database.rows()
    again = database.run("-f", script, "-f", script)
    assert (again.returncode, again.stderr.count("repaired already")) == (0, 2)
    assert database.rows() == before
    record = json.loads(database("select row_to_json(r) from paritydrill_restatements as r"))
    assert json.loads(record["windows"]) == REPAIRED_WINDOWS
    assert [record[key] for key in ("version", "approver", "rows_removed", "rows_written")] == [
        "4",
        "finance",
        5,
        4,
    ]
    assert "events_lost" in record["cause"]


def test_killed_halfway_a_reader_sees_the_old_rows(paritydrill, database):
    database.fill(COLUMNS, WRONG)
    script = script_for(paritydrill, database)
    # The swap stops at a lock of ours once the old rows are gone and the first window is in.
    database("""create function stall() returns trigger language plpgsql as
                  $$ begin perform pg_advisory_xact_lock(1); return new; end $$;
                create trigger stall before insert on takings for each row
                  when (new.window_start > '2026-05-04T00:00Z') execute function stall()""")
    locks = "select granted from pg_locks where locktype = 'advisory' order by 1"
    before = database.rows()
    with database.start() as holder:
        holder.stdin.write("select pg_advisory_lock(1);\n")
        holder.stdin.flush()
        wait_for(lambda: database(locks) == "t")
        with subprocess.Popen([*database.command, "-f", script]) as repair:
            try:
                wait_for(lambda: database(locks) == "f\nt")
                assert database.rows() == before
            finally:
                repair.kill()
    database("begin; lock table takings; commit")
    assert database.rows() == before
    assert database("select to_regclass('paritydrill_restatements')") == ""
    assert database.run("-f", script).returncode == 0
    reconcile(paritydrill, database.source).expect(PASS)


@pytest.mark.parametrize(
    ("change", "message", "forcible"),
    [
        ("update takings set n = n + 7", "never saw", True),
        ("update takings set rev = 10", "never saw", True),
        ("delete from takings where window_start = '2026-05-04T00:00Z'", "no rows in the window", True),
        ("alter table takings alter total type numeric(12, 1)", "does not keep this rebuilt row", False),
        ("alter table takings add check (rev < 4)", "violates check constraint", False),
    ],
)
def test_a_refusal_changes_nothing(paritydrill, database, change, message, forcible):
    database.fill(COLUMNS, WRONG)
    script = script_for(paritydrill, database)
    (packet,) = paritydrill.out.iterdir()
    database(change)
    before = database.rows()
    # Even for a psql that is set to carry on past errors.
    assert message in database.run("-vON_ERROR_STOP=0", "-vON_ERROR_ROLLBACK=on", "-f", script).stderr
    assert database.rows() == before
    paritydrill("repair", packet, "--postgres", "forced.sql", "--apply", "--force").expect(PASS)
    assert (database.run("-f", paritydrill.folder / "forced.sql").returncode == 0) == forcible


def test_text_stays_text_and_averages_may_round(paritydrill, database):
    tills = [None, "o'clock $$ :name", "back\\slash'\n\\q", "Zoë 店"]
    sales = steady_sales(tills=tills)
    database.fill(f"{COLUMNS}, mean numeric(12, 4)", [row | {"mean": 0} for row in rows_of(sales)])
    metric = {"measures": {"n": "count", "total": {"sum": "amount"}, "mean": {"avg": "amount"}}}
    script = script_for(paritydrill, database, "--approver", tills[2], sales=sales, metric=metric)
    assert database.run("-c", "set standard_conforming_strings = off", "-f", script).returncode == 0
    reconcile(paritydrill, database.source, sales, metric=metric).expect(PASS)
    assert set(json.loads(database("select json_agg(till) from takings"))) == set(tills)
    assert database("select bool_and(mean = round(total / n, 4)) from takings") == "t"
    assert database("select approver from paritydrill_restatements") == tills[2]
