/* The script stages rows in temporary tables that have the user's column types, and then compares and swaps
 * in one DO block, which is one statement and so cannot half succeed.
 *
 *     paritydrill_target   a view of the user's rows in these windows, with the columns c0, c1...
 *     paritydrill_exact    the rebuilt rows, with figures as exact numbers
 *     paritydrill_new      the same, as the user's columns would keep them
 *     paritydrill_seen     the rows that the packet saw
 *     paritydrill_filled   the windows that it saw rows in; a text column may spell some of them otherwise
 *
 * The block names only those, so no text from a packet or a user ever stands inside its dollar quotes. */
#include "repair/postgres_script.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    ROWS_A_STATEMENT = 1000
};

struct script {
    struct buffer *out;
    const struct swap *swap;
    const struct shape *shape;
    struct buffer scratch;
    size_t rows; /* in the INSERT that is being written */
    const char *bad_text;
    struct arena arena;
};

static void check_text(struct script *script, struct span text)
{
    if (script->bad_text == NULL && (!text_is_utf8(text) || memchr(text.data, 0, text.length) != NULL)) {
        struct buffer shown = {0};
        text_add_printable(&shown, text);
        script->bad_text = arena_text(&script->arena, buffer_span(&shown));
        buffer_free(&shown);
    }
}

/* E'' means the same whatever standard_conforming_strings says. */
static void add_literal(struct script *script, struct span text)
{
    struct buffer *out = script->out;
    if (text.data == NULL) {
        buffer_add_text(out, "NULL");
        return;
    }
    check_text(script, text);
    bool escaped = false;
    for (size_t i = 0; i < text.length; i++) {
        escaped |= text.data[i] == '\\' || (unsigned char)text.data[i] < ' ';
    }
    buffer_add_text(out, escaped ? "E'" : "'");
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\\' || (unsigned char)text.data[i] < ' ') {
            buffer_printf(out, "\\x%02x", text.data[i]);
        } else {
            buffer_add(out, text.data[i] == '\'' ? span_of("''") : (struct span){text.data + i, 1});
        }
    }
    buffer_add_char(out, '\'');
}

static const char *quote_name(struct script *script, struct span name)
{
    struct buffer text = {0};
    check_text(script, name);
    for (size_t i = 0; i < name.length; i++) {
        buffer_add(&text, name.data[i] == '"' ? span_of("\"\"") : (struct span){name.data + i, 1});
    }
    const char *quoted = arena_printf(&script->arena, "\"%s\"", buffer_text(&text));
    buffer_free(&text);
    return quoted;
}

static const char *quote_table(struct script *script)
{
    struct span rest = span_of(script->swap->table);
    const char *first = quote_name(script, span_split(&rest, '.'));
    return rest.data == NULL ? first : arena_printf(&script->arena, "%s.%s", first, quote_name(script, rest));
}

static void end_rows(struct script *script)
{
    buffer_add_text(script->out, script->rows > 0 ? ";\n" : "");
    script->rows = 0;
}

/* Writes the row's first `count` columns. */
static bool add_row(struct script *script, const char *table, const struct shaped_row *row, size_t count,
                    struct error *error)
{
    if (script->rows == ROWS_A_STATEMENT) {
        end_rows(script);
    }
    if (script->rows++ == 0) {
        buffer_printf(script->out, "INSERT INTO %s VALUES\n  (", table);
    } else {
        buffer_add_text(script->out, ",\n  (");
    }
    for (size_t i = 0; i < count; i++) {
        struct value value;
        if (!shape_value(script->shape, &script->shape->columns.items[i], row, &script->scratch, &value,
                         error)) {
            return false;
        }
        buffer_add_text(script->out, i > 0 ? ", " : "");
        add_literal(script, value.text);
    }
    buffer_add_char(script->out, ')');
    return true;
}

static bool write_target(struct script *script, struct error *error)
{
    const struct rebuild *rebuild = script->swap->rebuild;
    const struct shape *shape = script->shape;
    const char *table = quote_table(script);
    const char *time = quote_name(script, span_of(shape->columns.items[0].name));
    buffer_printf(
        script->out,
        "LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE; -- Writers wait, and readers do not.\n\n"
        "CREATE TEMP TABLE paritydrill_windows (c0) ON COMMIT DROP AS SELECT %s FROM %s WITH NO DATA;\n",
        table, time, table);
    bool ok = true;
    for (size_t i = 0; ok && i < rebuild->windows.count; i++) {
        struct shaped_row row = {rebuild->order[rebuild->windows.items[i].first]};
        ok = add_row(script, "paritydrill_windows", &row, 1, error);
    }
    end_rows(script);
    buffer_add_text(script->out, "CREATE TEMP VIEW paritydrill_target AS SELECT ");
    for (size_t i = 0; i < shape->columns.count; i++) {
        buffer_printf(script->out, "%st.%s AS c%zu", i > 0 ? ", " : "",
                      quote_name(script, span_of(shape->columns.items[i].name)), i);
    }
    buffer_printf(script->out, "\n  FROM %s AS t WHERE t.%s IN (TABLE paritydrill_windows)", table, time);
    if (shape_column(shape, ROLE_METRIC) != NULL) {
        buffer_printf(script->out,
                      " AND t.%s = ", quote_name(script, span_of(shape_column(shape, ROLE_METRIC)->name)));
        add_literal(script, span_of(rebuild->comparison->metric->name));
    }
    buffer_add_text(script->out, ";\n");
    return ok;
}

enum column_set {
    COLUMNS_STAGED,   /* all, with figures as numbers */
    COLUMNS_COMPARED, /* the cell and its figures */
    COLUMNS_EXACT     /* the cell, and the figures that must not be rounded, as numbers */
};

static const char *list_columns(struct script *script, enum column_set set)
{
    struct buffer text = {0};
    for (size_t i = 0; i < script->shape->columns.count; i++) {
        const struct shaped_column *column = &script->shape->columns.items[i];
        const struct measure *measure =
            column->role == ROLE_MEASURE ? &script->shape->comparison->metric->measures[column->index] : NULL;
        bool may_round =
            measure != NULL && (measure->kind == MEASURE_AVG || measure->tolerance.value.units > 0);
        if ((set == COLUMNS_STAGED || column->role <= ROLE_MEASURE) && !(set == COLUMNS_EXACT && may_round)) {
            buffer_separate(&text, ", ");
            buffer_printf(&text, "c%zu%s", i,
                          measure != NULL && set != COLUMNS_COMPARED ? "::text::numeric" : "");
        }
    }
    const char *list = arena_text(&script->arena, buffer_span(&text));
    buffer_free(&text);
    return list;
}

static bool write_rows(struct script *script, struct error *error)
{
    const struct rebuild *rebuild = script->swap->rebuild;
    size_t count = script->shape->columns.count;
    buffer_printf(script->out,
                  "\n-- The rebuilt rows.\n"
                  "CREATE TEMP TABLE paritydrill_exact ON COMMIT DROP AS SELECT %s FROM paritydrill_target "
                  "WITH NO DATA;\n",
                  list_columns(script, COLUMNS_STAGED));
    struct decimal figures[MEASURES_MAX];
    bool ok = true;
    for (size_t i = 0; ok && i < rebuild->cells.count; i++) {
        struct shaped_row row = {rebuild->cells.items[i], figures, rebuild->version};
        ok = !rebuild_figures(rebuild, row.cell, figures) ||
             add_row(script, "paritydrill_exact", &row, count, error);
    }
    end_rows(script);
    buffer_add_text(
        script->out,
        "CREATE TEMP TABLE paritydrill_new ON COMMIT DROP AS TABLE paritydrill_target WITH NO DATA;\n"
        "INSERT INTO paritydrill_new TABLE paritydrill_exact;\n");
    return ok;
}

static bool write_seen(struct script *script, struct error *error)
{
    const struct rebuild *rebuild = script->swap->rebuild;
    buffer_add_text(script->out,
                    "\n-- The rows that the packet saw, which may be replaced.\n"
                    "CREATE TEMP TABLE paritydrill_published ON COMMIT DROP AS TABLE paritydrill_exact;\n");
    bool ok = true;
    for (size_t i = 0; i < rebuild->cells.count; i++) {
        uint32_t cell = rebuild->cells.items[i];
        for (const struct published *seen = rebuild->comparison->standings.items[cell].newest;
             ok && seen != NULL; seen = seen->earlier) {
            ok = seen->values == NULL || add_row(script, "paritydrill_published",
                                                 &(struct shaped_row){cell, seen->values, rebuild->version},
                                                 script->shape->columns.count, error);
        }
    }
    end_rows(script);
    buffer_add_text(
        script->out,
        "CREATE TEMP TABLE paritydrill_seen ON COMMIT DROP AS TABLE paritydrill_target WITH NO DATA;\n"
        "INSERT INTO paritydrill_seen TABLE paritydrill_published;\n"
        "CREATE TEMP TABLE paritydrill_filled (LIKE paritydrill_windows) ON COMMIT DROP;\n");
    for (size_t i = 0; ok && i < rebuild->windows.count; i++) {
        struct shaped_row row = {rebuild->order[rebuild->windows.items[i].first]};
        ok = rebuild->windows.items[i].rows_before == 0 ||
             add_row(script, "paritydrill_filled", &row, 1, error);
    }
    end_rows(script);
    return ok;
}

static void write_record(struct script *script)
{
    struct swap_field fields[SWAP_FIELDS];
    swap_describe(script->swap, &script->arena, fields);
    buffer_add_text(script->out,
                    "\nCREATE TEMP TABLE paritydrill_record ON COMMIT DROP AS SELECT now() AS restated_at");
    for (size_t i = 0; i < SWAP_FIELDS; i++) {
        buffer_add_text(script->out, ",\n  ");
        add_literal(script, span_of(fields[i].text));
        buffer_printf(script->out, "::text AS %s", fields[i].name);
    }
    buffer_printf(script->out,
                  ",\n  (SELECT count(*) FROM paritydrill_target) AS rows_removed, %" PRId64
                  "::bigint AS rows_written;\n",
                  script->swap->rebuild->rows);
}

static void write_guards(struct script *script)
{
    const struct shaped_column *version = shape_column(script->shape, ROLE_VERSION);
    const char *compared = list_columns(script, COLUMNS_COMPARED);
    buffer_printf(script->out,
                  "  SELECT * INTO stranger FROM (SELECT %s FROM paritydrill_target\n"
                  "                               EXCEPT SELECT %s FROM paritydrill_seen) AS rows;\n",
                  compared, compared);
    if (version != NULL) {
        const char *cast = version->is_time ? "::timestamptz" : "::numeric";
        size_t index = (size_t)(version - script->shape->columns.items);
        buffer_printf(script->out,
                      "  IF NOT FOUND THEN\n"
                      "    SELECT * INTO stranger FROM paritydrill_target\n"
                      "      WHERE c%zu%s > (SELECT max(c%zu%s) FROM paritydrill_seen);\n"
                      "  END IF;\n",
                      index, cast, index, cast);
    }
    buffer_add_text(
        script->out,
        "  IF FOUND THEN\n"
        "    RAISE 'the table holds a row that the packet never saw: %', stranger USING HINT =\n"
        "      'It may count events that the snapshot lacks. Reconcile again, or pass --force.';\n"
        "  END IF;\n");
    buffer_add_text(
        script->out,
        "  SELECT * INTO stranger FROM (TABLE paritydrill_filled\n"
        "                               EXCEPT SELECT c0 FROM paritydrill_target) AS rows;\n"
        "  IF FOUND THEN\n"
        "    RAISE 'the table has no rows in the window %, though the packet saw some', stranger\n"
        "      USING HINT = 'Check --table and --time-format, or pass --force.';\n"
        "  END IF;\n");
}

static void write_swap(struct script *script)
{
    const char *exact = list_columns(script, COLUMNS_EXACT);
    const struct rebuild *rebuild = script->swap->rebuild;
    buffer_printf(
        script->out,
        "\nDO $$\nDECLARE\n  stranger record;\nBEGIN\n"
        "  IF (SELECT count(*) FROM paritydrill_new) <> %" PRId64
        " OR (SELECT count(*) FROM paritydrill_windows) <> %zu THEN\n"
        "    RAISE 'an earlier statement failed';\n"
        "  END IF;\n"
        "  IF NOT EXISTS ((TABLE paritydrill_target EXCEPT ALL TABLE paritydrill_new)\n"
        "                 UNION ALL (TABLE paritydrill_new EXCEPT ALL TABLE paritydrill_target)) THEN\n"
        "    RAISE NOTICE 'these windows are repaired already';\n"
        "    RETURN;\n"
        "  END IF;\n",
        rebuild->rows, rebuild->windows.count);
    if (!script->swap->forced) {
        write_guards(script);
    }
    buffer_printf(script->out,
                  "  DELETE FROM paritydrill_target;\n"
                  "  INSERT INTO paritydrill_target TABLE paritydrill_new;\n"
                  "  SELECT * INTO stranger FROM (SELECT %s FROM paritydrill_exact\n"
                  "                               EXCEPT SELECT %s FROM paritydrill_target) AS rows;\n"
                  "  IF FOUND THEN\n"
                  "    RAISE 'the table does not keep this rebuilt row as it was written: %%', stranger;\n"
                  "  END IF;\n"
                  "  IF to_regclass('" RESTATEMENTS_TABLE "') IS NULL THEN\n"
                  "    CREATE TABLE " RESTATEMENTS_TABLE " (LIKE paritydrill_record);\n"
                  "  END IF;\n"
                  "  INSERT INTO " RESTATEMENTS_TABLE " TABLE paritydrill_record;\n"
                  "END\n$$;\n\nDROP VIEW paritydrill_target;\nCOMMIT;\n",
                  exact, exact);
}

bool postgres_script_write(struct buffer *out, const struct swap *swap, struct error *error)
{
    struct script script = {out, swap, swap->shape};
    buffer_add_text(
        out, "-- A repair by paritydrill. It swaps whole windows in one transaction, and may be repeated.\n"
             "-- Run it with: psql -X -v ON_ERROR_STOP=1 -f FILE\n"
             "SET client_encoding = 'UTF8';\nBEGIN;\n");
    bool ok = write_target(&script, error) && write_rows(&script, error) &&
              (swap->forced || write_seen(&script, error));
    if (ok) {
        write_record(&script);
        write_swap(&script);
    }
    ok = ok && (script.bad_text == NULL ||
                error_set(error, "PostgreSQL cannot hold the text '%.200s'", script.bad_text));
    buffer_free(&script.scratch);
    arena_free(&script.arena);
    return ok;
}
