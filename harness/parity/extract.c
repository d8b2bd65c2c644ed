#include "parity/extract.h"

void extract_init(struct extract *extract, const struct comparison *comparison)
{
    size_t group_count = interner_count(comparison->sheet.groups);
    const struct cell *cells = comparison->sheet.cells.items;
    *extract = (struct extract){comparison,
                                memory_new(group_count, sizeof *extract->holds),
                                {.pool = &comparison->analysis->ledger->pool}};
    for (size_t i = 0; i < comparison->standings.count; i++) {
        extract->holds[cells[i].group] |= comparison->standings.items[i].state == CELL_WRONG;
    }
    int64_t all = 0;
    int64_t held = 0;
    for (size_t i = 0; i < comparison->sheet.cells.count; i++) {
        all += cells[i].events;
        held += extract->holds[cells[i].group] ? cells[i].events : 0;
    }
    if (held > all / 2) {
        extract_release(extract);
    }
}

void extract_release(struct extract *extract)
{
    free(extract->holds);
    extract->holds = NULL;
    spool_clear(&extract->entries);
}

bool extract_offer(struct extract *extract, const struct entry *entry, struct error *error)
{
    if (!extract_holds(extract, entry->group) || !entry_counts(entry)) {
        return true;
    }
    struct buffer *out = &extract->entries.open;
    pack_signed(out, entry->ordinal);
    pack_signed(out, entry->time_ms);
    pack_signed(out, entry->kafka_ms);
    pack_unsigned(out, entry->group);
    for (size_t i = 0; i < extract->comparison->metric->measure_count; i++) {
        pack_decimal(out, entry->values[i]);
    }
    return spool_end_row(&extract->entries, error);
}

bool extract_walk(const struct extract *extract, entry_visitor *visit, void *context, struct error *error)
{
    const struct comparison *comparison = extract->comparison;
    if (extract->holds == NULL) {
        return ledger_walk(comparison->analysis->ledger, comparison->metric_index, visit, context, error);
    }
    struct spool_reader reader = {.spool = &extract->entries};
    struct entry entry = {.class = EVENT_ACCEPTED, .passes = true};
    enum read_result result = READ_OK;
    while (result == READ_OK && (result = spool_next_row(&reader, error)) == READ_OK) {
        entry.ordinal = unpack_signed(&reader.in);
        entry.time_ms = unpack_signed(&reader.in);
        entry.kafka_ms = unpack_signed(&reader.in);
        entry.group = (uint32_t)unpack_unsigned(&reader.in);
        for (size_t i = 0; i < comparison->metric->measure_count; i++) {
            entry.values[i] = unpack_decimal(&reader.in);
        }
        result = visit(context, &entry, error) ? READ_OK : READ_FAILED;
    }
    spool_reader_close(&reader);
    return result == READ_END;
}
