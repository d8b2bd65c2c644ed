#include "recompute/change_summary.h"

#include "base/text.h"

void change_summary_add(struct change_summary *summary, int64_t ordinal, const struct record *record,
                        const struct event *event)
{
    const struct change_origin *change = event->change;
    if (event->operation == OPERATION_NONE) {
        return;
    }
    if (operation_has_no_row(event->operation)) {
        summary->without_row[event->operation]++;
        summary->without_row_count++;
    }
    if (event->operation == OPERATION_TRUNCATE) {
        LIST_PUSH(summary->truncates, (struct truncate){ordinal, change->stamp});
    }
    summary->keys_differ |= change->key_differs;
    summary->is_unsplit |= change->has_more && (record->marks & MARK_SPLIT) == 0;
    struct buffer *table = &summary->tables[summary->tables[0].length > 0];
    if (event->operation != OPERATION_CONTROL && table->length == 0 &&
        !span_equal(change->table, buffer_span(&summary->tables[0]))) {
        buffer_add(table, change->table);
    }
}

void change_summary_free(struct change_summary *summary)
{
    buffer_free(&summary->tables[0]);
    buffer_free(&summary->tables[1]);
    free(summary->truncates.items);
}

bool change_summary_check(const struct change_summary *summary, const struct input *input,
                          struct error *error)
{
    if (summary->tables[1].length > 0 && input->tables.count == 0) {
        return error_set(
            error,
            "these are the changes of several tables (%.*s and %.*s, at least), whose IDs may collide; "
            "choose with `table: NAME` in the contract, or take all as one with `table: \"*\"`",
            SPAN_SHORT(buffer_span(&summary->tables[0])), SPAN_SHORT(buffer_span(&summary->tables[1])));
    }
    return !summary->is_unsplit ||
           error_set(error, "some messages hold several changes, and were recorded under a contract with "
                            "other `changes`, `table` or `id`; export the events, and reconcile them again");
}

void change_summary_write_notes(const struct change_summary *summary, const struct input *input,
                                struct buffer *notes)
{
    struct buffer counts = {0};
    for (enum operation operation = OPERATION_DELETE; operation < OPERATION_COUNT; operation++) {
        int64_t count = summary->without_row[operation];
        if (count > 0) {
            buffer_separate(&counts, ", ");
            buffer_printf(&counts, "%lld %s%s", (long long)count,
                          operation == OPERATION_CONTROL ? "other message" : operation_names[operation],
                          text_plural(count));
        }
    }
    if (counts.length > 0) {
        buffer_printf(notes,
                      "%s: changes that hold no row are counted as filtered (%s), and a row's earlier states "
                      "as duplicates\n",
                      input->name, buffer_text(&counts));
    }
    if (change_summary_goes_by_kafka_key(summary)) {
        buffer_printf(notes,
                      "%s: the Kafka keys are not the IDs and there are tombstones, so rows are told apart "
                      "by Kafka key\n",
                      input->name);
    }
    buffer_free(&counts);
}
