/* Parquet, which DuckDB turns into JSON Lines. */
#include <errno.h>
#include <stdio.h>

#include "duckdb/session.h"
#include "dumps/dump.h"

enum {
    BLOCK_BYTES = 1 << 20
};

static bool recognises(struct span sample)
{
    return span_starts(sample, "PAR1\x15");
}

/* The source may be a pipe or compressed, and DuckDB reads only its own folder. */
static bool copy_source(struct byte_stream *source, const char *path, struct error *error)
{
    FILE *file = fopen(path, "wbe");
    bool written = file != NULL;
    bool ok = true;
    for (struct span ahead = span_of("?"); ok && written && ahead.length > 0;) {
        ok = byte_stream_peek(source, BLOCK_BYTES, &ahead, error);
        written = !ok || fwrite(ahead.data, 1, ahead.length, file) == ahead.length;
        byte_stream_skip_bytes(source, ok ? ahead.length : 0);
    }
    written &= file == NULL || fclose(file) == 0;
    return ok && (written || error_environment(error, "cannot write %s: %s", path, strerror(errno)));
}

static bool read_parquet(struct dump_request *request, struct byte_stream *source, struct record_sink sink,
                         struct error *error)
{
    struct duckdb *duckdb = NULL;
    struct buffer select = {0};
    const char *rows = NULL;
    bool ok = duckdb_new(&duckdb, request->resources, error);
    if (ok) {
        const char *copy = duckdb_file(duckdb, "file.parquet");
        buffer_add_text(&select, "FROM read_parquet(");
        duckdb_add_text(&select, span_of(copy));
        buffer_add_text(&select, ", hive_partitioning = false)");
        ok = copy_source(source, copy, error) &&
             (duckdb_select(duckdb, buffer_text(&select), HOUR_MS, &rows, error) ||
              error_prefix(error, "%s cannot be read as Parquet", byte_stream_name(source)));
    }
    request->is_table = true;
    ok = ok && dump_read_lines(rows, sink, error);
    buffer_free(&select);
    duckdb_free(duckdb);
    return ok;
}

const struct dump_format dump_parquet = {recognises, read_parquet};
