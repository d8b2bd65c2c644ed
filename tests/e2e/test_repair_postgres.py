"""The script of `repair --postgres`, on a real PostgreSQL."""

import json
import re
import shlex
import subprocess

import pytest

import servers
from cut_snapshots import CUTS, Trial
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
        self(f"create table takings ({columns})")
        self.insert(rows)

    def insert(self, rows):
        literal = json.dumps([{"rev": 3} | row for row in rows]).replace("'", "''")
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
        1,
        4,
    ]
    assert "events_missing" in record["cause"]


def test_killed_halfway_a_reader_sees_the_old_rows(paritydrill, database):
    database.fill(COLUMNS, WRONG)
    script = script_for(paritydrill, database)
    # The repair stops at a lock of ours once it has removed a row, and is changing others.
    database("""create function stall() returns trigger language plpgsql as
                  $$ begin perform pg_advisory_xact_lock(1); return new; end $$;
                create trigger stall before update on takings for each row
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


ODD_COLUMNS = [
    "id int generated always as identity primary key",
    "twice bigint generated always as (n * 2) stored",
    *("note text", "ratio float8", "raw bytea", "doc json", "maybe jsonb", "span interval", "tags int[]"),
    *("code bpchar", '"it\'s ""odd""" date', "t text"),
]
ODD_VALUES = r'''update takings set note = 'checked ' || id, ratio = 0.1::float8 + 0.2, raw = '\x00ff',
    doc = '{"b":  1, "b": 2}', maybe = case when till = 'z' then 'null'::jsonb end, span = '-1 day -2 hours',
    tags = '[0:1]={1,NULL}', code = 'x  ', "it's ""odd""" = '2026-02-03', t = '' '''


def whole(database):
    return database("select t::text from takings as t order by 1")


def run_undo(paritydrill, database, which, *flags, before="select"):
    script = paritydrill.folder / "undo.sql"
    script.unlink(missing_ok=True)
    paritydrill("repair", "--undo", which, "--postgres", script, "--apply", *flags).expect(PASS)
    return database.run("-c", before, "-f", script)


def test_other_columns_stay_and_undo_restores_every_value(paritydrill, database):
    database.fill(COLUMNS, [*WRONG[1:], WRONG[3]])
    database(f"alter table takings {', '.join(f'add {column}' for column in ODD_COLUMNS)}")
    database(ODD_VALUES)
    before = whole(database)
    script = script_for(paritydrill, database, "--history", "history.db")
    (packet,) = paritydrill.out.iterdir()
    plan = database.run("-c", "set paritydrill.plan = on", "-f", script).stderr
    assert "rows changed: 1, added: 1, removed: 2" in plan
    assert whole(database) == before

    lossy = "set extra_float_digits = -3; set datestyle = 'SQL, DMY'; set intervalstyle = sql_standard"
    assert "--undo 1 " in database.run("-c", lossy, "-f", script).stderr
    reconcile(paritydrill, database.source).expect(PASS)
    assert database("select count(*) from takings where note = 'checked ' || id") == str(len(RIGHT) - 1)
    repaired = whole(database)
    undo_plan = run_undo(paritydrill, database, "last", before="set paritydrill.plan = on").stderr
    assert "rows changed: 1, added: 2, removed: 1" in undo_plan
    (old, new) = re.search(r"sum of total: (\S+) before, (\S+) after", plan).groups()
    assert f"sum of total: {new} before, {old} after" in undo_plan
    assert whole(database) == repaired

    database("vacuum full takings")
    assert "1 is undone" in run_undo(paritydrill, database, 1, packet, "--history", "history.db").stderr
    assert whole(database) == before
    assert "undone already" in run_undo(paritydrill, database, 1).stderr
    assert "no such repair" in run_undo(paritydrill, database, 2).stderr
    assert database("select cause = 'undo' from paritydrill_restatements order by restated_at") == "f\nt"
    (metric,) = paritydrill("catalog", "--history", "history.db", "--json").report["metrics"]
    assert [each["cause"] == "undo" for each in metric["restatements"]] == [False, True]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("update takings set note = 'seen' where till = 'b'", "rows have changed since"),
        ("insert into takings values ('2026-05-04T00:20Z', 'z')", "has the row"),
        ("delete from takings where till = 'b'", "lacks the row"),
        ("alter table takings add more text", "columns of takings have changed"),
    ],
)
def test_undo_refuses_rows_that_have_changed(paritydrill, database, change, message):
    database.fill(f"{COLUMNS}, note text", WRONG)
    assert database.run("-f", script_for(paritydrill, database)).returncode == 0
    database(change)
    before = database.rows()
    assert message in run_undo(paritydrill, database, 1).stderr
    assert database.rows() == before


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("alter table notes add foreign key (row) references takings on delete cascade", "by a foreign key"),
        ("alter table notes add foreign key (row) references takings on delete set null", "by a foreign key"),
        (
            """create function forget() returns trigger language plpgsql as
                 $$ begin delete from notes where row = old.id; return null; end $$;
               create trigger forget after delete on takings for each row execute function forget()""",
            "--allow-trigger-deletes",
        ),
    ],
)
def test_rows_of_other_tables_are_not_lost(paritydrill, database, link, message):
    database.fill(COLUMNS, WRONG)
    database(
        "alter table takings add id serial primary key; create table notes as select id as row from takings"
    )
    database(link)
    script = script_for(paritydrill, database)
    before = (database.rows(), database("table notes"))
    assert message in database.run("-f", script).stderr
    assert (database.rows(), database("table notes")) == before
    database("delete from notes using takings where row = id and till = 'z'")
    assert database.run("-f", script).returncode == 0
    assert database("select count(row) from notes") == str(len(RIGHT))


def test_partitions_triggers_earlier_versions_and_an_older_record(paritydrill, database):
    database(f"""create table takings ({COLUMNS}, touched int default 0) partition by range (window_start);
        create table early partition of takings for values from (minvalue) to ('2026-05-04T00:10Z');
        create table late partition of takings default;
        create function touch() returns trigger language plpgsql as
          $$ begin new.touched = old.touched + 1; return new; end $$;
        create trigger touch before update on takings for each row execute function touch();
        create table paritydrill_restatements (restated_at timestamptz, metric text, table_name text,
          version text, windows text, cause text, approver text, snapshot_sha256 text, rows_removed bigint,
          rows_written bigint)""")
    database.insert([WRONG[0] | {"n": 1, "rev": 2, "touched": 0}, *(row | {"touched": 0} for row in WRONG)])
    figures = "select window_start, till, n, total, rev from takings order by 1, 2, 3"
    before = database(figures)
    assert database.run("-f", script_for(paritydrill, database)).returncode == 0
    reconcile(paritydrill, database.source).expect(PASS)
    assert database("select n, touched from takings where rev = 2") == "1|0"
    assert "triggers have set" in run_undo(paritydrill, database, 1).stderr
    assert database(figures) == before
    assert database("select count(*) from paritydrill_restatements") == "2"


def test_a_wrong_window_end_is_repaired_and_a_generated_column_left(paritydrill, database):
    database.fill(COLUMNS, RIGHT)
    end = "window_start + '599.999 s'"
    database(f"""alter table takings add window_end timestamptz,
          add mean numeric generated always as (total / n) stored;
        update takings set window_end = {end};
        update takings set window_end = {end} + '1 h' where till = 'b'""")
    metric = {"measures": {"n": "count", "total": {"sum": "amount"}, "mean": {"avg": "amount"}}}
    assert "rows changed: 4," in database.run("-f", script_for(paritydrill, database, metric=metric)).stderr
    assert database(f"select count(*) from takings where window_end = {end}") == str(len(RIGHT))


def test_no_right_row_changes_and_undo_restores_the_table(paritydrill, database):
    def rows():
        query = "select json_agg(json_build_object('window_start', to_char(window_start at time zone 'UTC', "
        query += (
            """'YYYY-MM-DD"T"HH24:MI:SS"Z"'), 'till', till, 'n', n, 'total', total::text, 'note', note))"""
        )
        return json.loads(database(f"{query} from takings"))

    repairs = 0
    for seed in range(len(CUTS)):
        trial = Trial.draw(seed, wrong=True)
        database("drop table if exists takings")
        database.fill(f"{COLUMNS}, note text", trial.table)
        before = whole(database)
        script = paritydrill.folder / f"{seed}.sql"
        paritydrill("repair", trial.reconcile(paritydrill, database.source), "--postgres", script, "--apply")
        if script.exists():
            repairs += 1
            assert database.run("-f", script).returncode == 0
            trial.check(rows())
            assert whole(database) != before
            assert run_undo(paritydrill, database, "last").returncode == 0
        assert whole(database) == before
    assert repairs >= 3
