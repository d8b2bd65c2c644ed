/* Whether the pipeline stayed alive; if not, its last log lines and the record that it stopped at. */
#include "explain/cause.h"
#include "judge/check.h"

enum {
    LOG_LINES_SHOWN = 10
};

struct unread_search {
    const struct analysis *analysis;
    int64_t ordinal;
    int64_t first_unread; /* -1 until one is found */
    const char *place;
    struct arena *arena;
};

static bool is_unread(const struct facts *facts, uint32_t input, int32_t partition, int64_t offset)
{
    for (size_t i = 0; i < facts->partitions.count; i++) {
        if (facts->partitions.items[i].input == input && facts->partitions.items[i].partition == partition) {
            return offset >= facts->partitions.items[i].committed;
        }
    }
    return true;
}

static bool find_first_unread(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct unread_search *search = context;
    if (search->first_unread < 0 &&
        is_unread(search->analysis->facts, record->input, record->partition, record->offset)) {
        search->first_unread = search->ordinal;
        search->place =
            arena_printf(search->arena, "%s%d:%lld", search->analysis->contract->inputs[record->input].prefix,
                         record->partition, (long long)record->offset);
    }
    search->ordinal++;
    return true;
}

/* A bad record past the committed offsets is the likely cause; on each partition, only the first can be. */
static bool name_record(struct check_context *context, struct finding *finding, struct buffer *text)
{
    const struct analysis *analysis = context->analysis;
    const struct bad_records *bad_records = &analysis->ledger->bad_records;
    struct interner partitions = {0};
    finding->event_ids.items =
        arena_new(context->arena, bad_records->count, sizeof *finding->event_ids.items);
    for (size_t i = 0; i < bad_records->count; i++) {
        const struct bad_record *bad = &bad_records->items[i];
        const int64_t partition[] = {bad->input, bad->partition};
        if (is_unread(analysis->facts, bad->input, bad->partition, bad->offset) &&
            interner_add(&partitions, INTERNER_KEY(partition)) == finding->event_ids.count) {
            buffer_printf(text, "%s %s (%s)",
                          finding->event_ids.count == 0 ? "; it had not got past the bad record at"
                                                        : ", or at",
                          bad->place, bad->problem);
            finding->event_ids.items[finding->event_ids.count++] = bad->name;
            finding->evidence = EVIDENCE_CANDIDATES;
        }
    }
    interner_free(&partitions);
    struct unread_search search = {analysis, .first_unread = -1, .arena = context->arena};
    if (finding->event_ids.count > 0) {
        return true;
    }
    if (!packet_read(analysis->packet, STREAM_INPUT, (struct record_sink){find_first_unread, &search},
                     context->error)) {
        return false;
    }
    if (search.first_unread < 0) {
        return true;
    }
    buffer_printf(text, "; the first record that it had not committed is at %s", search.place);
    return analysis_name_events(analysis, context->arena, &search.first_unread, 1, &finding->event_ids,
                                context->error);
}

static void add_last_lines(const struct facts *facts, struct buffer *text)
{
    size_t start = facts->logs.count;
    for (int shown = 0; start > 0 && shown < LOG_LINES_SHOWN;) {
        shown += strcmp(facts->logs.items[--start].source, "pipeline") == 0;
    }
    const char *heading = "\nits last log lines:";
    for (size_t i = start; i < facts->logs.count; i++) {
        if (strcmp(facts->logs.items[i].source, "pipeline") == 0) {
            buffer_printf(text, "%s\n  %.400s", heading, facts->logs.items[i].line);
            heading = "";
        }
    }
}

static bool judge(struct check_context *context)
{
    const struct analysis *analysis = context->analysis;
    const char *end = facts_text(analysis->facts, META_DIED);
    if (!analysis->is_drill || (pipeline_is_attached(analysis->pipeline) &&
                                analysis->pipeline->alive_command == NULL && end == NULL)) {
        return true;
    }
    if (end == NULL) {
        return !packet_is_finished(analysis->packet) ||
               check_conclude(context, VERDICT_PASS, "it stayed alive");
    }
    struct finding finding = {
        .check = "pipeline",
        .cell.window.start_ms = TIME_NONE,
        .cause = cause_pipeline_died.name,
        .evidence = EVIDENCE_NONE,
        .remedy = "If a bad record killed it, catch decoding errors and skip or "
                  "dead-letter the record: after a restart it would read the same record again."};
    struct buffer text = {0};
    buffer_printf(&text, "the pipeline %s", end);
    bool ok = name_record(context, &finding, &text) &&
              check_conclude(context, VERDICT_FAIL, "%s", buffer_text(&text));
    add_last_lines(analysis->facts, &text);
    finding.detail = arena_text(context->arena, buffer_span(&text));
    findings_add(context->findings, finding);
    buffer_free(&text);
    return ok;
}

const struct check check_pipeline = {"pipeline", judge,
                                     .if_failed.headline = "The pipeline stopped before it had finished"};
