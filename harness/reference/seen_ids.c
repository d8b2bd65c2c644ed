#include "reference/seen_ids.h"

static struct decimal rank_of(const struct dedup *dedup, const struct event *event)
{
    return dedup->keep == KEEP_HIGHEST ? event->numbers[dedup->rank] : DECIMAL_NULL;
}

static bool outranks(struct decimal rank, struct decimal kept_rank)
{
    return !decimal_is_null(rank) && (decimal_is_null(kept_rank) || decimal_compare(rank, kept_rank) > 0);
}

struct span seen_ids_select(struct seen_ids *seen_ids, uint32_t number)
{
    struct unpacker in = unpacker_of(seen_ids->entries.items[number].kept);
    (void)unpack_decimal(&in);
    seen_ids->current = number;
    return span_between(in.at, in.end);
}

bool seen_ids_repeats(struct seen_ids *seen_ids, uint32_t row, const struct change_stamp *stamp)
{
    const uint64_t name[] = {row, stamp->identity};
    size_t known = interner_count(&seen_ids->changes);
    return interner_add(&seen_ids->changes, INTERNER_KEY(name)) < known;
}

static enum seen_id_kind check_change(struct seen_ids *seen_ids, const struct record *record,
                                      const struct event *event, struct span *contribution)
{
    const struct change_stamp *stamp = &event->change->stamp;
    seen_ids->scratch.length = 0;
    event_pack_fields(&seen_ids->scratch, seen_ids->input, event, &seen_ids->input->dedup.by);
    seen_ids->current = interner_add(
        &seen_ids->keys, event->change->key_differs ? record->key : buffer_span(&seen_ids->scratch));
    bool repeats = seen_ids_repeats(seen_ids, seen_ids->current, stamp);
    bool is_delete = operation_has_no_row(event->operation);
    if (seen_ids->current == seen_ids->entries.count) {
        LIST_PUSH(seen_ids->entries, (struct seen_id){.saw_delete_last = is_delete});
        return SEEN_ID_NEW;
    }
    struct seen_id *row = &seen_ids->entries.items[seen_ids->current];
    bool is_spent = event->operation == OPERATION_TOMBSTONE && row->saw_delete_last;
    bool is_behind = outranks(row->stamp.position, stamp->position) && !decimal_is_null(stamp->position) &&
                     (row->stamp.time_ms == TIME_NONE || stamp->time_ms <= row->stamp.time_ms);
    row->saw_delete_last = is_delete;
    if (is_spent || is_behind ||
        (repeats &&
         (stamp->is_unique || (stamp->time_ms != TIME_NONE && stamp->time_ms < row->stamp.time_ms)))) {
        return SEEN_ID_DUPLICATE;
    }
    *contribution = seen_ids_select(seen_ids, seen_ids->current);
    return SEEN_ID_CORRECTION;
}

enum seen_id_kind seen_ids_check(struct seen_ids *seen_ids, const struct record *record,
                                 const struct event *event, struct span *contribution)
{
    if (event->change != NULL) {
        return check_change(seen_ids, record, event, contribution);
    }
    const struct dedup *dedup = &seen_ids->input->dedup;
    if (dedup->by.count == 0) {
        return SEEN_ID_NEW;
    }
    seen_ids->greatest_ms =
        seen_ids->count++ == 0 ? event->time_ms : GREATER(seen_ids->greatest_ms, event->time_ms);
    if (!event_has_dedup_key(seen_ids->input, event)) {
        return SEEN_ID_NEW;
    }
    seen_ids->scratch.length = 0;
    event_pack_fields(&seen_ids->scratch, seen_ids->input, event, &dedup->by);
    seen_ids->current = interner_add(&seen_ids->keys, buffer_span(&seen_ids->scratch));
    if (seen_ids->current == seen_ids->entries.count) {
        LIST_PUSH(seen_ids->entries, (struct seen_id){seen_ids->greatest_ms});
        return SEEN_ID_NEW;
    }
    struct seen_id *entry = &seen_ids->entries.items[seen_ids->current];
    if (dedup->within_ms > 0 && seen_ids->greatest_ms - entry->first_seen_ms > dedup->within_ms) {
        *entry = (struct seen_id){seen_ids->greatest_ms};
        return SEEN_ID_NEW;
    }
    if (dedup->keep == KEEP_FIRST) {
        return SEEN_ID_DUPLICATE;
    }
    struct unpacker in = unpacker_of(entry->kept);
    struct decimal rank = unpack_decimal(&in);
    *contribution = span_between(in.at, in.end);
    return dedup->keep == KEEP_LAST || outranks(rank_of(dedup, event), rank) ? SEEN_ID_CORRECTION
                                                                             : SEEN_ID_DUPLICATE;
}

void seen_ids_keep(struct seen_ids *seen_ids, const struct event *event, struct span contribution)
{
    const struct dedup *dedup = &seen_ids->input->dedup;
    if (event->change != NULL) {
        seen_ids->entries.items[seen_ids->current].stamp = event->change->stamp;
    }
    if (event->change != NULL || (event_has_dedup_key(seen_ids->input, event) && dedup->keep != KEEP_FIRST)) {
        seen_ids->scratch.length = 0;
        pack_decimal(&seen_ids->scratch, rank_of(dedup, event));
        buffer_add(&seen_ids->scratch, contribution);
        seen_ids->entries.items[seen_ids->current].kept =
            arena_span(&seen_ids->arena, buffer_span(&seen_ids->scratch));
    }
}

void seen_ids_free(struct seen_ids *seen_ids)
{
    interner_free(&seen_ids->keys);
    interner_free(&seen_ids->changes);
    free(seen_ids->entries.items);
    buffer_free(&seen_ids->scratch);
    arena_free(&seen_ids->arena);
}
