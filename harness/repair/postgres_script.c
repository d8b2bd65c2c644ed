/* The script stages rows in temporary tables that have the user's column types, and then compares and edits
 * in one DO block, which is one statement and so cannot half succeed. What is the same for every repair is in
 * postgres/, as temporary functions.
 *
 *     paritydrill_target   a view of the user's rows in these windows, with the columns c0, c1...
 *     paritydrill_windows  their starts; or for a query, the keys to rebuild
 *     paritydrill_exact    the rebuilt rows, with figures as exact numbers
 *     paritydrill_new      the same, as the user's columns would keep them
 *     paritydrill_seen     the rows that the packet saw
 *     paritydrill_filled   the windows that it saw rows in; a text column may spell some of them otherwise
 *     paritydrill_present  the user's rows again, and paritydrill_wanted the new ones, as JSON objects
 *
 * The block names only those, so no text from a packet or a user is ever inside dollar quotes. */
#include "repair/postgres_script.h"

#include <inttypes.h>

#include "base/asset.h"
#include "compare/grand_totals.h"
#include "compare/rows/row_view.h"
#include "repair/changes.h"
#include "repair/postgres_rows.h"

static const char *quote_name(struct postgres_script *script, const char *name)
{
    return postgres_quote_name(&script->text, span_of(name));
}

static void add_literal(struct postgres_script *script, const char *text)
{
    postgres_add_literal(&script->text, span_of(text));
}

static const char *quote_table(struct postgres_script *script)
{
    struct span rest = span_of(script->restatement->table);
    const char *first = postgres_quote_name(&script->text, span_split(&rest, '.'));
    return rest.data == NULL
               ? first
               : arena_printf(&script->text.arena, "%s.%s", first, postgres_quote_name(&script->text, rest));
}

/* Those columns of `t`, under the user's names or as c0, c1... */
static const char *list_place_columns(struct postgres_script *script, bool by_name)
{
    struct buffer text = {0};
    for (size_t i = 0; i < postgres_count_place_columns(script); i++) {
        buffer_printf(&text, "%st.%s", i > 0 ? ", " : "",
                      by_name ? quote_name(script, script->columns->list.items[i].name)
                              : arena_printf(&script->text.arena, "c%zu", i));
    }
    return buffer_move_text(&text, &script->text.arena);
}

static void add_scope(struct postgres_script *script)
{
    const struct repair_columns *columns = script->columns;
    const struct repair_column *metric = repair_columns_with_role(columns, ROLE_METRIC);
    buffer_printf(script->out, "\n  FROM %s AS t WHERE ", quote_table(script));
    if (rebuild_is_by_key(script->restatement->rebuild)) {
        /* In JSON, null is a value of a key. */
        buffer_printf(script->out,
                      "jsonb_build_array(%s) IN (SELECT jsonb_build_array(%s) FROM paritydrill_windows AS t)",
                      list_place_columns(script, true), list_place_columns(script, false));
    } else {
        buffer_printf(script->out, "%s IN (TABLE paritydrill_windows)", list_place_columns(script, true));
    }
    if (metric != NULL) {
        buffer_printf(script->out, " AND t.%s = ", quote_name(script, metric->name));
        add_literal(script, columns->comparison->metric->name);
    }
    buffer_add_text(script->out, ";\n");
}

static bool write_target(struct postgres_script *script, struct error *error)
{
    const struct repair_columns *columns = script->columns;
    buffer_add_text(script->out, "CREATE TEMP TABLE paritydrill_windows (");
    for (size_t i = 0; i < postgres_count_place_columns(script); i++) {
        buffer_printf(script->out, "%sc%zu", i > 0 ? ", " : "", i);
    }
    buffer_printf(script->out, ") ON COMMIT DROP AS SELECT %s FROM %s AS t WITH NO DATA;\n",
                  list_place_columns(script, true), quote_table(script));
    bool ok = postgres_add_places(script, "paritydrill_windows", false, error);
    buffer_add_text(script->out, "CREATE TEMP VIEW paritydrill_target AS SELECT ");
    for (size_t i = 0; i < columns->list.count; i++) {
        buffer_printf(script->out, "%st.%s AS c%zu", i > 0 ? ", " : "",
                      quote_name(script, columns->list.items[i].name), i);
    }
    add_scope(script);
    return ok;
}

static void write_settings(struct postgres_script *script)
{
    const struct repair_columns *columns = script->columns;
    const struct repair_column *metric = repair_columns_with_role(columns, ROLE_METRIC);
    struct buffer *out = script->out;
    buffer_add_text(out, "\nCREATE TEMP TABLE paritydrill_settings ON COMMIT DROP AS SELECT ");
    add_literal(script, quote_table(script));
    buffer_printf(out, "::regclass AS target,\n  %s AS keeps_versions, %s AS allows_trigger_deletes, ",
                  changes_keep_versions(columns->comparison) ? "true" : "false",
                  script->restatement->allows_trigger_deletes ? "true" : "false");
    add_literal(script, metric != NULL ? metric->name : NULL);
    buffer_add_text(out, "::text AS metric_column,\n  jsonb_build_array(");
    for (size_t i = 0; i < columns->list.count; i++) {
        buffer_add_text(out, i > 0 ? ", " : "");
        add_literal(script, columns->list.items[i].name);
    }
    buffer_add_text(out, ") AS columns,\n  jsonb_build_array(");
    for (size_t i = 0, count = 0; i < columns->list.count; i++) {
        const struct repair_column *column = &columns->list.items[i];
        const struct measure *measures = columns->comparison->metric->measures;
        if (column->role == ROLE_MEASURE && column->field == NULL &&
            measure_adds_up(&measures[column->index])) {
            buffer_add_text(out, count++ > 0 ? ", ARRAY[" : "ARRAY[");
            add_literal(script, measures[column->index].name);
            buffer_add_text(out, ", ");
            add_literal(script, column->name);
            buffer_add_char(out, ']');
        }
    }
    buffer_add_text(out, ") AS summed;\nDO $$ BEGIN PERFORM pg_temp.paritydrill_open(target) FROM "
                         "paritydrill_settings; END $$; -- Writers wait, and readers do not.\n");
}

/* A row as three objects: what identifies it, what may be wrong, and its status and version. */
static void add_objects(struct postgres_script *script, bool by_name)
{
    static const char *const parts[] = {"key", "figures", "labels"};
    const struct repair_columns *columns = script->columns;
    const char *version = "NULL::integer";
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        buffer_add_text(script->out, "\n  jsonb_build_object(");
        for (size_t i = 0, count = 0; i < columns->list.count; i++) {
            const struct repair_column *column = &columns->list.items[i];
            bool is_key = i == 0 || column->role == ROLE_METRIC || column->role == ROLE_GROUP;
            if (part != (is_key ? 0 : column->role <= ROLE_MEASURE ? 1U : 2U)) {
                continue;
            }
            const char *source =
                by_name ? quote_name(script, column->name) : arena_printf(&script->text.arena, "c%zu", i);
            buffer_add_text(script->out, count++ > 0 ? ", " : "");
            add_literal(script, column->name);
            buffer_printf(script->out, ", t.%s", source);
            if (column->role == ROLE_VERSION) {
                version = arena_printf(&script->text.arena, "t.%s::%s", source,
                                       column->is_time ? "timestamptz" : "numeric");
            }
        }
        /* Equal rows are numbered, under a name that no column can have. */
        if (part == 0 && postgres_is_multiset(script)) {
            buffer_printf(script->out, ", '', row_number() OVER (PARTITION BY %s%s)",
                          list_place_columns(script, by_name),
                          by_name ? " ORDER BY age(t.xmin) DESC, t.ctid" : "");
        }
        buffer_printf(script->out, ") AS %s,", parts[part]);
    }
    buffer_printf(script->out, " %s AS version", version);
}

static void write_views(struct postgres_script *script)
{
    buffer_add_text(script->out,
                    "\nCREATE TEMP VIEW paritydrill_present AS SELECT t.tableoid AS rel, t.ctid AS tid,");
    add_objects(script, true);
    add_scope(script);
    buffer_add_text(script->out, "CREATE TEMP VIEW paritydrill_wanted AS SELECT");
    add_objects(script, false);
    buffer_add_text(script->out, "\n  FROM paritydrill_new AS t;\n");
}

enum column_set {
    COLUMNS_STAGED,   /* all, with figures as numbers */
    COLUMNS_COMPARED, /* the cell and its figures */
    COLUMNS_EXACT     /* the cell, and the figures that must not be rounded, as numbers */
};

static bool has_tolerance(const struct comparison *comparison, size_t figure)
{
    const struct metric *metric = comparison->metric;
    return metric->query != NULL ? row_view_has_tolerance(comparison, figure)
                                 : metric->measures[figure].kind == MEASURE_AVG ||
                                       metric->measures[figure].tolerance.value.units > 0;
}

static const char *list_columns(struct postgres_script *script, enum column_set set)
{
    struct buffer text = {0};
    for (size_t i = 0; i < script->columns->list.count; i++) {
        const struct repair_column *column = &script->columns->list.items[i];
        bool is_number = column->field == NULL ? column->role == ROLE_MEASURE
                                               : rebuild_is_by_key(script->restatement->rebuild) &&
                                                     field_is_numeric(column->field);
        bool may_round =
            column->role == ROLE_MEASURE && has_tolerance(script->columns->comparison, column->index);
        bool is_compared = column->role <= ROLE_MEASURE && (i == 0 || column->role != ROLE_END);
        if ((set == COLUMNS_STAGED || is_compared) && !(set == COLUMNS_EXACT && may_round)) {
            buffer_separate(&text, ", ");
            buffer_printf(&text, "c%zu%s", i, is_number && set != COLUMNS_COMPARED ? "::text::numeric" : "");
        }
    }
    return buffer_move_text(&text, &script->text.arena);
}

static bool write_rows(struct postgres_script *script, struct error *error)
{
    const struct rebuild *rebuild = script->restatement->rebuild;
    size_t count = script->columns->list.count;
    buffer_printf(script->out,
                  "\n-- The rebuilt rows.\n"
                  "CREATE TEMP TABLE paritydrill_exact ON COMMIT DROP AS SELECT %s FROM paritydrill_target "
                  "WITH NO DATA;\n",
                  list_columns(script, COLUMNS_STAGED));
    struct decimal figures[MEASURES_MAX];
    bool ok = true;
    for (size_t i = 0; ok && i < rebuild->cells.count; i++) {
        struct rebuilt_row row = {rebuild->cells.items[i], figures, rebuild->version, STATUS_FINAL};
        for (int64_t left = rebuild_figures(rebuild, row.cell, figures) ? rebuild_copies(rebuild, row.cell)
                                                                        : 0;
             ok && left > 0; left--) {
            ok = postgres_add_row(script, "paritydrill_exact", &row, count, error);
        }
    }
    postgres_end_rows(script);
    buffer_add_text(
        script->out,
        "CREATE TEMP TABLE paritydrill_new ON COMMIT DROP AS TABLE paritydrill_target WITH NO DATA;\n"
        "INSERT INTO paritydrill_new TABLE paritydrill_exact;\n");
    return ok;
}

static bool write_seen(struct postgres_script *script, struct error *error)
{
    const struct rebuild *rebuild = script->restatement->rebuild;
    buffer_add_text(script->out,
                    "\n-- The rows that the packet saw, which may be replaced.\n"
                    "CREATE TEMP TABLE paritydrill_published ON COMMIT DROP AS TABLE paritydrill_exact;\n");
    bool ok = true;
    for (size_t i = 0; ok && i < rebuild->cells.count; i++) {
        ok = postgres_add_seen_rows(script, rebuild->cells.items[i], error);
    }
    postgres_end_rows(script);
    buffer_add_text(
        script->out,
        "CREATE TEMP TABLE paritydrill_seen ON COMMIT DROP AS TABLE paritydrill_target WITH NO DATA;\n"
        "INSERT INTO paritydrill_seen TABLE paritydrill_published;\n"
        "CREATE TEMP TABLE paritydrill_filled (LIKE paritydrill_windows) ON COMMIT DROP;\n");
    return ok && postgres_add_places(script, "paritydrill_filled", true, error);
}

/* A long list becomes several literals that are joined. */
static void add_windows(struct postgres_script *script)
{
    struct spill *spill = script->restatement->rebuild->spill;
    struct spool json = {&spill->pool};
    struct spool_reader reader = {&json};
    restatement_write_windows(script->restatement, &json);
    const char *separator = "";
    for (struct span piece; spill_next_text(spill, &reader, &piece); separator = "\n  || ") {
        buffer_add_text(script->out, separator);
        postgres_add_literal(&script->text, piece);
        spill_settle_text(spill, script->whole);
    }
    spool_clear(&json);
}

static void write_record(struct postgres_script *script)
{
    struct restatement_field fields[RESTATEMENT_FIELDS];
    restatement_describe(script->restatement, &script->text.arena, fields);
    buffer_add_text(script->out,
                    "\nCREATE TEMP TABLE paritydrill_record ON COMMIT DROP AS SELECT now() AS restated_at");
    for (size_t i = 0; i < RESTATEMENT_FIELDS; i++) {
        buffer_add_text(script->out, ",\n  ");
        if (fields[i].is_windows) {
            add_windows(script);
        } else {
            add_literal(script, fields[i].text);
        }
        buffer_printf(script->out, "::text AS %s", fields[i].name);
    }
    buffer_add_text(script->out, ";\n");
}

static void write_guards(struct postgres_script *script)
{
    const struct repair_column *version = repair_columns_with_role(script->columns, ROLE_VERSION);
    const char *compared = list_columns(script, COLUMNS_COMPARED);
    buffer_printf(script->out,
                  "  SELECT * INTO odd_row FROM (SELECT %s FROM paritydrill_target\n"
                  "                               EXCEPT %sSELECT %s FROM paritydrill_seen) AS rows;\n",
                  compared, postgres_is_multiset(script) ? "ALL " : "", compared);
    if (version != NULL) {
        const char *cast = version->is_time ? "::timestamptz" : "::numeric";
        size_t index = (size_t)(version - script->columns->list.items);
        buffer_printf(script->out,
                      "  IF NOT FOUND THEN\n"
                      "    SELECT * INTO odd_row FROM paritydrill_target\n"
                      "      WHERE c%zu%s > (SELECT max(c%zu%s) FROM paritydrill_seen);\n"
                      "  END IF;\n",
                      index, cast, index, cast);
    }
    buffer_add_text(
        script->out,
        "  IF FOUND THEN\n"
        "    RAISE 'the table holds a row that the packet never saw: %', odd_row USING HINT =\n"
        "      'It may count events that the snapshot lacks. Reconcile again, or pass --force.';\n"
        "  END IF;\n");
    buffer_printf(script->out,
                  "  SELECT * INTO odd_row FROM (TABLE paritydrill_filled\n"
                  "                               EXCEPT SELECT %s FROM paritydrill_target AS t) AS rows;\n"
                  "  IF FOUND THEN\n"
                  "    RAISE 'the table has no rows %s %%, though the packet saw some', odd_row\n"
                  "      USING HINT = 'Check --table and --time-format, or pass --force.';\n"
                  "  END IF;\n",
                  list_place_columns(script, false),
                  rebuild_is_by_key(script->restatement->rebuild) ? "with the key" : "in the window");
}

static void write_block(struct postgres_script *script)
{
    const char *exact = list_columns(script, COLUMNS_EXACT);
    const struct rebuild *rebuild = script->restatement->rebuild;
    buffer_printf(script->out,
                  "\nDO $$\nDECLARE\n  odd_row record;\n  repair_id bigint;\nBEGIN\n"
                  "  IF (SELECT count(*) FROM paritydrill_new) <> %" PRId64
                  " OR (SELECT count(*) FROM paritydrill_windows) <> %zu THEN\n"
                  "    RAISE 'an earlier statement failed';\n"
                  "  END IF;\n"
                  "  PERFORM pg_temp.paritydrill_compare('paritydrill_before');\n"
                  "  IF NOT EXISTS (SELECT FROM paritydrill_before WHERE change <> 'unchanged') THEN\n"
                  "    RAISE NOTICE 'these rows are repaired already';\n"
                  "    RETURN;\n"
                  "  END IF;\n",
                  rebuild->rows, postgres_count_places(rebuild));
    if (!script->restatement->forced) {
        write_guards(script);
    }
    buffer_printf(
        script->out,
        "  repair_id := pg_temp.paritydrill_repair();\n"
        "  IF repair_id IS NULL THEN\n"
        "    RETURN;\n"
        "  END IF;\n"
        "  SELECT * INTO odd_row FROM (SELECT %s FROM paritydrill_exact\n"
        "                              EXCEPT SELECT %s FROM paritydrill_target) AS rows;\n"
        "  IF FOUND THEN\n"
        "    RAISE 'the table does not keep this rebuilt row as it was written: %%', odd_row;\n"
        "  END IF;\n"
        "  RAISE NOTICE 'Repaired. To undo it: paritydrill repair --undo %% --postgres undo.sql', "
        "repair_id;\n"
        "END\n$$;\n\n"
        "DROP VIEW paritydrill_comparison, paritydrill_wanted, paritydrill_present, paritydrill_target;\n",
        exact, exact);
}

static void begin_script(struct postgres_script *script, const char *title)
{
    buffer_printf(
        script->out,
        "-- %s by paritydrill. It is one transaction, and may be repeated.\n"
        "-- Its plan:  psql -X -v ON_ERROR_STOP=1 -c 'SET paritydrill.plan = on' -f FILE\n"
        "-- To run it: psql -X -v ON_ERROR_STOP=1 -f FILE\n"
        "SET client_encoding = 'UTF8';\nBEGIN ISOLATION LEVEL READ COMMITTED;\nSET LOCAL jit = off;\n%s",
        title, asset_find("harness/repair/postgres/edit.sql"));
}

static bool end_script(struct postgres_script *script, bool ok, struct error *error)
{
    buffer_add_text(script->out, "COMMIT;\n");
    buffer_free(&script->scratch);
    return postgres_text_end(&script->text, ok, error);
}

bool postgres_script_repair(struct spool *text, const struct restatement_plan *restatement,
                            struct error *error)
{
    const struct metric *metric = restatement->columns->comparison->metric;
    if (metric->query != NULL ? metric->group_by.count == 0 : !grid_has_windows(&metric->grid)) {
        return error_set(
            error,
            "--postgres repairs windows or a query's keys, and this metric has none; write its rows with "
            "--rows, and load those");
    }
    struct buffer *out = &text->open;
    struct postgres_script script = {out, {out}, restatement, restatement->columns, text};
    begin_script(&script, "A repair");
    write_settings(&script);
    bool ok = write_target(&script, error) && write_rows(&script, error) &&
              (restatement->forced || write_seen(&script, error));
    write_record(&script);
    write_views(&script);
    buffer_add_text(out, asset_find("harness/repair/postgres/repair.sql"));
    write_block(&script);
    return end_script(&script, ok, error);
}

bool postgres_script_undo(struct buffer *out, int64_t id, const char *approver, bool allows_trigger_deletes,
                          struct error *error)
{
    struct postgres_script script = {out, {out}};
    begin_script(&script, "The undo of a repair");
    buffer_printf(out, "%s\nCALL pg_temp.paritydrill_undo(%" PRId64 ", ",
                  asset_find("harness/repair/postgres/undo.sql"), id);
    postgres_add_literal(&script.text, span_of(approver));
    buffer_printf(out, ", %s);\n", allows_trigger_deletes ? "true" : "false");
    return end_script(&script, true, error);
}
