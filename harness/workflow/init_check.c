#include "workflow/init_check.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "packet/writer.h"
#include "workflow/judged_packet.h"

/* A container file holds its own schema, which the setup has not read. */
static bool share_schema(const struct setup *setup, const struct cached_schema *cached, struct error *error)
{
    char id[SCHEMA_ID_TEXT_SIZE];
    if (cached == NULL) {
        return true;
    }
    schema_id_write(&cached->schema_id, id);
    return schema_cache_restore(setup->attachments.cache, span_of(id), schema_cache_entry_content(cached),
                                error);
}

static bool write_packet(const char *path, struct workflow *workflow, const struct setup *setup,
                         struct event_sample *events, struct event_sample *results, struct error *error)
{
    struct packet_writer *writer = NULL;
    if (!packet_writer_new(&writer, path, "reconcile", setup->pipeline->name, setup, error)) {
        return false;
    }
    const char *source = "the sample";
    const char *stream =
        arena_printf(&workflow->arena, STREAM_RESULTS "%s", setup->contract->metrics[0].name);
    packet_set_integer(writer, META_COMPLETE, 1);
    bool ok = record_list_read(&events->originals, packet_add_inputs(writer, &source), error) &&
              record_list_read(&results->originals, packet_add_stream(writer, stream, source), error) &&
              packet_writer_finish(writer, error);
    packet_writer_free(writer);
    return ok;
}

static void widen(struct window *range, int64_t start_ms)
{
    range->start_ms = LESSER(range->start_ms, start_ms);
    range->end_ms = GREATER(range->end_ms, start_ms);
}

static void count_rows(struct init_check *check, const struct comparison *comparison)
{
    /* The starts of the first and the last window that have them. */
    struct window events = {TIME_NEVER, TIME_NONE};
    struct window rows = events;
    for (size_t i = 0; i < comparison->cells.count; i++) {
        const struct cell *cell = &comparison->expected.cells.items[i];
        if (cell->events > 0) {
            widen(&events, cell->window.start_ms);
        }
        if (comparison_published(comparison, (uint32_t)i) != NULL) {
            widen(&rows, cell->window.start_ms);
        }
    }
    bool has_windows = grid_has_windows(&comparison->metric->grid);
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct cell *cell = &comparison->expected.cells.items[i];
        int64_t start_ms = cell->window.start_ms;
        if (comparison_published(comparison, i) == NULL) {
            check->missing += cell->events > 0 && start_ms >= rows.start_ms && start_ms <= rows.end_ms;
            continue;
        }
        check->rows++;
        if (comparison_agrees(comparison, i) && comparison->cells.items[i].state != CELL_WRONG) {
            check->reproduced++;
        } else if (has_windows && (start_ms <= events.start_ms || start_ms >= events.end_ms)) {
            check->at_edges++;
        }
    }
}

bool init_check_run(struct init_check *check, struct workflow *workflow, const struct setup *setup,
                    struct event_sample *events, struct event_sample *results, struct error *error)
{
    struct arena *arena = &workflow->arena;
    const char *scratch = NULL;
    *check = (struct init_check){0};
    if (!file_make_scratch(&scratch, arena, error)) {
        return false;
    }
    const char *path = file_join(arena, scratch, "packet.db");
    struct judged_packet judged = {0};
    bool ok = share_schema(setup, events->cached, error) && share_schema(setup, results->cached, error) &&
              write_packet(path, workflow, setup, events, results, error) &&
              judged_packet_load(&judged, workflow, path, DEFINITIONS_RECORDED, error) &&
              judged_packet_judge(&judged, workflow, error);
    if (ok) {
        const struct judgement *judgement = judged.judgement;
        check->malformed = judgement->analysis->ledger->classes[EVENT_MALFORMED];
        count_rows(check, judgement->analysis->comparisons.items[0]);
    }
    judged_packet_close(&judged);
    file_remove_tree(scratch);
    return ok;
}

static void describe_difference(struct buffer *out, const struct init_check *check, const struct draft *draft)
{
    int64_t differing = check->rows - check->reproduced;
    bool all_are_close = differing > 0;
    for (size_t i = 0; differing > 0 && i < draft->measure_count; i++) {
        const struct draft_measure *measure = &draft->measures[i];
        all_are_close &= (int64_t)measure->rows_matched >= check->rows;
        if (measure->rows_matched == 0) {
            buffer_printf(out, "  %s: no measure of the events gives it, so it is guessed from its name\n",
                          measure->name);
        } else {
            buffer_printf(out, "  %s: fits %zu\n", measure->name, measure->rows_matched);
        }
    }
    if (all_are_close) {
        buffer_add_text(
            out,
            "Every figure is close. If the job adds floats or rounds, give its measures a `tolerance`.\n");
    } else if (differing > 0 && differing == check->at_edges && check->reproduced > 0) {
        buffer_printf(out,
                      "The other rows are at or beyond the ends of the %zu events that were read, which may "
                      "lack some of theirs.\n",
                      draft->events->records);
    } else {
        buffer_add_text(
            out,
            "No window, zone, filter on one field or rule for repeats was found that explains the rest.\n"
            "The samples may be of different periods, or the job may drop late events, have a bug or do "
            "more.\n" DRAFT_SQL_ADVICE ".\n");
    }
    buffer_add_text(out, "`paritydrill reconcile` on the samples shows each difference.\n");
}

bool init_check_describe(struct buffer *out, const struct init_check *check, const struct draft *draft)
{
    bool agrees = check->rows > 0 && check->reproduced == check->rows && check->missing == 0;
    buffer_printf(out, "The draft reproduces %" PRId64 " of the sample's %" PRId64 " rows.\n",
                  check->reproduced, check->rows);
    if (check->missing > 0) {
        buffer_printf(out, "It also gives %" PRId64 " that the results lack.\n", check->missing);
    }
    if (!agrees) {
        describe_difference(out, check, draft);
    }
    if (draft->repeated_rows > 0) {
        buffer_printf(out,
                      "The table has %zu more, for windows and groups that already have a row. A column that "
                      "tells them apart may be missing from the groups.\n",
                      draft->repeated_rows);
    }
    if (draft->unplaced.length > 0) {
        buffer_add_text(out, "These columns are not judged at all: ");
        text_add_printable(out, buffer_span(&draft->unplaced));
        buffer_add_text(out, ". Add measures for them, or see docs/sql-guide.md.\n");
    }
    return agrees && draft->repeated_rows == 0 && draft->unplaced.length == 0;
}
