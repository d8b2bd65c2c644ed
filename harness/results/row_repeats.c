#include "results/row_repeats.h"

#include "base/interner.h"

struct repeats {
    const struct dump_request *request;
    struct row_decoder *decoder;
    const struct layout *layout;
    struct record_sink sink;
    struct interner cells; /* with their version and status */
    LIST(uint64_t) hashes; /* of the figures of each one's first row */
    bool has_updates;      /* a cell has rows that differ */
    int64_t first_copy_line;
    bool is_second_row;
    struct buffer key;
};

static void take_row(void *context, const struct row *row, const struct record *record)
{
    struct repeats *repeats = context;
    if (row->kind != ROW_SET) {
        repeats->has_updates |= row->kind == ROW_DELETE;
        return;
    }
    repeats->key.length = 0;
    pack_signed(&repeats->key, row->start_ms);
    pack_unsigned(&repeats->key, row->status);
    pack_decimal(&repeats->key, row->version);
    buffer_add(&repeats->key, row->group);
    uint32_t cell = interner_add(&repeats->cells, buffer_span(&repeats->key));
    repeats->key.length = 0;
    for (size_t i = 0; i < MEASURES_MAX; i++) {
        pack_decimal(&repeats->key, decimal_trim(row->values[i]));
    }
    uint64_t hash = span_hash(buffer_span(&repeats->key));
    if (cell == repeats->hashes.count) {
        LIST_PUSH(repeats->hashes, hash);
        return;
    }
    bool is_copy = repeats->hashes.items[cell] == hash;
    repeats->has_updates |= !is_copy;
    repeats->is_second_row = !is_copy || repeats->layout->delivery != DELIVERY_AT_LEAST_ONCE;
    if (repeats->is_second_row && repeats->first_copy_line == 0) {
        repeats->first_copy_line = record->offset;
    }
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    struct repeats *repeats = context;
    struct record marked = *record;
    struct error reported_later;
    repeats->is_second_row = false;
    /* A query's columns are not known yet, so the judge looks for its repeats. */
    if (row_decoder_metric(repeats->decoder)->query != NULL) {
        repeats->is_second_row = true;
    } else if (record->partition == PARTITION_NONE && record->key.data == NULL) {
        (void)!row_decode(repeats->decoder, record, take_row, repeats, &reported_later);
    }
    marked.marks |= repeats->is_second_row && repeats->request->is_table ? MARK_SECOND_ROW : 0;
    return repeats->sink.take(repeats->sink.context, &marked, error);
}

bool row_repeats_read(struct dump_request *request, struct row_decoder *decoder, const struct layout *layout,
                      struct record_sink sink, struct error *error)
{
    if (layout->mode != MODE_UPSERT || layout->states_mode) {
        return dump_read(request, sink, error);
    }
    struct repeats repeats = {request, decoder, layout, sink};
    bool ok = dump_read(request, (struct record_sink){take_record, &repeats}, error);
    if (ok && !request->is_table && repeats.first_copy_line > 0 &&
        (request->is_array || !repeats.has_updates)) {
        ok =
            error_set(error,
                      "%s:%lld: this row is for the same window and group as an earlier one. In the pipeline "
                      "file, give the results `mode: append` if the file is the export of a table, or `mode: "
                      "upsert` if readers keep only the last row of a window and group",
                      request->path, (long long)repeats.first_copy_line);
    }
    interner_free(&repeats.cells);
    free(repeats.hashes.items);
    buffer_free(&repeats.key);
    return ok;
}
