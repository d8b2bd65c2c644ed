#include "workflow/recheck.h"

#include "base/clock.h"
#include "compare/cell_view.h"
#include "compare/coverage/pinned_cells.h"
#include "workflow/judge_and_report.h"
#include "workflow/judged_packet.h"
#include "workflow/result_files.h"

/* What describes the snapshot. How the pipeline fared while it was taken no longer bears on the rows. */
static void copy_facts(const struct packet *packet, struct packet_writer *writer)
{
    static const char *const names[] = {META_CLUSTER, META_SEED,     META_SINCE, META_UNTIL,
                                        META_SAMPLE,  META_COMPLETE, META_HOLE,  META_STOPPED};
    const struct facts *facts = packet_facts(packet);
    if (!packet_is_finished(packet)) {
        packet_set_text(writer, META_STOPPED, "the run that took its snapshot was killed");
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (facts_text(facts, names[i]) != NULL) {
            packet_set_text(writer, names[i], facts_text(facts, names[i]));
        }
    }
    for (size_t i = 0; i < facts->partitions.count; i++) {
        packet_set_partition(writer, &facts->partitions.items[i]);
    }
    /* The events are no newer than the run that took them. */
    packet_set_integer(writer, META_STARTED, facts_integer(facts, META_STARTED, clock_wall_ms()));
}

static bool copy_snapshot(struct packet *packet, bool runs_queries, struct packet_writer *writer,
                          struct error *error)
{
    const struct facts *facts = packet_facts(packet);
    for (size_t i = 0; i < facts->streams.count; i++) {
        const struct stream_fact *stream = &facts->streams.items[i];
        struct span name = span_of(stream->name);
        bool holds_events = span_is(name, STREAM_INPUT) || span_starts(name, STREAM_OF_INPUT) ||
                            span_is(name, STREAM_ABORTED) || span_is(name, STREAM_LATE);
        if (holds_events && !packet_read(packet, stream->name,
                                         packet_add_stream(writer, stream->name, stream->source), error)) {
            return false;
        }
    }
    for (const struct stream_fact *stream = facts->streams.items;
         !runs_queries && stream < facts->streams.items + facts->streams.count; stream++) {
        if (span_starts(span_of(stream->name), STREAM_TRUTH) &&
            !packet_read(packet, stream->name, packet_add_stream(writer, stream->name, stream->source),
                         error)) {
            return false;
        }
    }
    return true;
}

static bool pin_cells(const struct analysis *analysis, struct arena *arena, struct packet_writer *writer,
                      struct error *error)
{
    size_t pinned = 0;
    int64_t wrong = 0;
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        if (comparison->side != SIDE_RESULTS) {
            continue;
        }
        const char *name = arena_printf(arena, STREAM_PINNED "%s", comparison->metric->name);
        if (!pin_write(comparison, packet_add_stream(writer, name, packet_path(analysis->packet)), error)) {
            return false;
        }
        for (uint32_t cell = 0; cell < cell_count(comparison); cell++) {
            struct cell_view view = cell_at(comparison, cell);
            wrong += view.closed && view.state != CELL_RIGHT;
        }
        pinned++;
    }
    packet_set_integer(writer, META_WRONG_BEFORE, wrong);
    return pinned == analysis->contract->metric_count ||
           error_set(error, "%s holds no results for some metric, so there is nothing to settle",
                     packet_path(analysis->packet));
}

static bool record(struct workflow *workflow, const struct recheck_request *recheck,
                   const struct judged_packet *earlier, struct setup **out, const char **path,
                   struct error *error)
{
    struct setup_request request = judged_packet_request(workflow, earlier->packet, DEFINITIONS_REPLACED);
    request.sources[DOCUMENT_SCENARIO] = (struct document_source){0};
    const char *name = arena_printf(&workflow->arena, "%s-later", earlier->judgement->name);
    struct setup *setup = NULL;
    struct packet_writer *writer = NULL;
    bool ok = setup_load(&setup, &request, error) && run_folder_make(workflow, name, path, error) &&
              packet_writer_new(&writer, *path, "reconcile", name, setup, error);
    if (ok) {
        setup->runs_queries = workflow->trusts_packet || workflow->contract_path != NULL;
        struct result_files files = {workflow,         setup,
                                     recheck->results, .hints = recheck->hints,
                                     .writer = writer, .earlier = recheck->appends ? earlier->packet : NULL};
        copy_facts(earlier->packet, writer);
        ok = result_files_read(&files, error) &&
             pin_cells(earlier->judgement->analysis, &workflow->arena, writer, error) &&
             copy_snapshot(earlier->packet, setup->runs_queries, writer, error) &&
             packet_writer_finish(writer, error);
    }
    packet_writer_free(writer);
    *out = setup;
    return ok;
}

bool recheck_run(struct run_result *result, struct workflow *workflow, const struct recheck_request *request,
                 struct error *error)
{
    struct judged_packet earlier;
    struct setup *setup = NULL;
    *result = (struct run_result){0};
    /* The earlier rows are read by the layout that they were recorded with; --pipeline is for the new ones.
     */
    bool ok =
        judged_packet_load(&earlier, workflow, request->packet_path, DEFINITIONS_RECORDED_PIPELINE, error) &&
        judged_packet_require_events(earlier.packet, error) &&
        judged_packet_judge(&earlier, workflow, error) &&
        record(workflow, request, &earlier, &setup, &result->packet_path, error);
    judged_packet_close(&earlier);
    ok = judge_or_discard(result, workflow, setup, ok, NULL, error);
    setup_free(setup);
    return ok;
}
