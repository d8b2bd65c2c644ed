#include "compare/analysis.h"

#include "compare/comparison.h"
#include "compare/dead_letters.h"

static bool read_snapshot(struct analysis *analysis, const struct setup *setup, struct error *error)
{
    const struct contract *contract = analysis->contract;
    if (analysis->ledger != NULL) {
        ledger_change_setup(analysis->ledger, setup);
    } else if (!ledger_new(&analysis->ledger, setup, LEDGER_FOR_PACKET, error) ||
               !ledger_read_input(analysis->ledger, analysis->packet, error)) {
        return false;
    }
    for (size_t i = 0; i < contract->input_count; i++) {
        offsets_set_committed(&analysis->offsets[i], &contract->inputs[i], analysis->facts);
    }
    if (!ledger_read_aborted(analysis->ledger, analysis->packet, error) ||
        !ledger_settle(analysis->ledger, error) ||
        !ledger_read_offsets(analysis->ledger, analysis->offsets, error)) {
        return false;
    }
    analysis->snapshot_sha256 = analysis->ledger->snapshot_sha256;
    for (size_t i = 0; i < contract->input_count && facts_text(analysis->facts, META_CLUSTER) == NULL; i++) {
        offsets_write_notes(&analysis->offsets[i], &contract->inputs[i], &analysis->notes);
    }
    return true;
}

static const char *find_unfinished(struct analysis *analysis)
{
    const char *stopped = facts_text(analysis->facts, META_STOPPED);
    if (!packet_is_finished(analysis->packet) || stopped != NULL) {
        return arena_printf(&analysis->arena, "the packet is incomplete: %s",
                            stopped != NULL ? stopped : "its run was killed");
    }
    if (facts_text(analysis->facts, META_DIED) != NULL) {
        return "the pipeline died before it had finished";
    }
    const char *hole = facts_text(analysis->facts, META_HOLE);
    return hole != NULL ? hole : facts_text(analysis->facts, META_UNDRAINED);
}

static bool fill(struct analysis *analysis, const struct setup *setup, struct error *error)
{
    if (!read_snapshot(analysis, setup, error)) {
        return false;
    }
    const char *sources[INPUTS_MAX] = {0};
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        const struct stream_fact *input = facts_input(analysis->facts, analysis->contract->inputs[i].name);
        sources[i] = input != NULL ? input->source : "the input";
    }
    /* A scenario may make as many records malformed as it likes. */
    if (!analysis->is_drill && !ledger_check_contract(analysis->ledger, sources, error)) {
        return false;
    }
    for (size_t i = 0; i < analysis->facts->logs.count; i++) {
        if (strcmp(analysis->facts->logs.items[i].source, "harness") == 0) {
            buffer_printf(&analysis->notes, "%s\n", analysis->facts->logs.items[i].line);
        }
    }
    ledger_write_notes(analysis->ledger, &analysis->notes);
    analysis->pager = analysis->arena.pager = analysis->findings.pager = pager_open(setup->resources);
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        interner_move_to_pager(&analysis->ledger->groups[i], analysis->pager);
    }
    analysis->unfinished = find_unfinished(analysis);
    struct event_decoders *decoders = &analysis->ledger->decoders;
    return side_topic_read(&analysis->late, analysis->packet, STREAM_LATE, analysis->pipeline, decoders,
                           error) &&
           side_topic_read(&analysis->dead_letters, analysis->packet, STREAM_DEAD_LETTER, analysis->pipeline,
                           decoders, error) &&
           dead_letters_match(analysis, error);
}

bool analysis_read_input(struct analysis **out, struct packet *packet, const struct setup *setup,
                         struct ledger *ledger, struct error *error)
{
    struct analysis *analysis = memory_new(1, sizeof *analysis);
    *analysis = (struct analysis){.packet = packet,
                                  .facts = packet_facts(packet),
                                  .contract = setup->contract,
                                  .pipeline = setup->pipeline,
                                  .setup = setup,
                                  .ledger = ledger};
    analysis->is_drill = !span_is(span_of(facts_text(analysis->facts, META_KIND)), "reconcile");
    analysis->lacks_events = facts_text(analysis->facts, META_WITH_EVENTS) != NULL;
    if (!fill(analysis, setup, error)) {
        analysis_free(analysis);
        return false;
    }
    *out = analysis;
    return true;
}

void analysis_free(struct analysis *analysis)
{
    if (analysis == NULL) {
        return;
    }
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        comparison_free(analysis->comparisons.items[i]);
    }
    free(analysis->comparisons.items);
    for (size_t i = 0; i < METRICS_MAX; i++) {
        truth_free(analysis->truths[i]);
    }
    free(analysis->arrivals.items);
    ledger_free(analysis->ledger);
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        free(analysis->offsets[i].partitions.items);
    }
    side_topic_free(&analysis->late);
    side_topic_free(&analysis->dead_letters);
    findings_free(&analysis->findings);
    buffer_free(&analysis->notes);
    arena_free(&analysis->arena);
    pager_close(analysis->pager);
    free(analysis);
}

bool analysis_name_events(const struct analysis *analysis, struct arena *arena, const int64_t *ordinals,
                          size_t count, struct text_list *names, struct error *error)
{
    struct packet_cursor *cursor = packet_cursor_new(analysis->packet, STREAM_INPUT);
    struct packet_cursor *aborted = packet_cursor_new(analysis->packet, STREAM_ABORTED);
    struct buffer name = {0};
    struct event_decoders decoders = {analysis->contract};
    bool ok = true;
    *names = (struct text_list){arena_new(arena, count, sizeof *names->items), count};
    for (size_t i = 0; ok && i < count; i++) {
        struct record record;
        struct event event;
        bool is_aborted = ordinals[i] >= analysis->ledger->input_count;
        ok = packet_cursor_seek(is_aborted ? aborted : cursor,
                                ordinals[i] - (is_aborted ? analysis->ledger->input_count : 0), &record,
                                error) == READ_OK &&
             event_decoders_decode(&decoders, &record, &event, error);
        if (ok) {
            name.length = 0;
            event_write_name(&name, event.input, &event, &record);
            names->items[i] = arena_text(arena, buffer_span(&name));
        }
    }
    event_decoders_release(&decoders);
    buffer_free(&name);
    packet_cursor_free(cursor);
    packet_cursor_free(aborted);
    return ok;
}
