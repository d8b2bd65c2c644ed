/* Under on_malformed: dead_letter, every malformed record must reach the dead-letter topic. */
#include "base/text.h"
#include "explain/cause.h"
#include "judge/check.h"
#include "packet/gaps.h"

struct deliveries {
    const struct analysis *analysis;
    bool *delivered; /* for each bad record: its letter was found, or may lie in a gap */
    int64_t unmatched;
    int64_t gap_until_ms; /* the letters of records stamped up to this may be missing from the capture */
    int64_t in_gap;       /* malformed records of that time that have no letter */
};

/* A letter is written after its record, so one that is held back or unread may be any record's. */
static int64_t find_gap_end(const struct facts *facts)
{
    int64_t until_ms = TIME_NONE;
    for (size_t i = 0; i < facts->meta.count; i++) {
        struct gap_fact gap;
        if (gap_parse(&facts->meta.items[i], STREAM_DEAD_LETTER, &gap)) {
            until_ms = GREATER(until_ms, gap.kind <= GAP_COMPACTED ? gap.timestamp_ms : INT64_MAX);
        }
    }
    return until_ms;
}

static bool needs_letter(const struct analysis *analysis, const struct bad_record *bad)
{
    return bad->class == EVENT_MALFORMED &&
           analysis->contract->inputs[bad->input].on_malformed == MALFORMED_DEAD_LETTER;
}

static bool find_delivered(struct deliveries *deliveries, struct error *error)
{
    const struct analysis *analysis = deliveries->analysis;
    const struct bad_records *bad_records = &analysis->ledger->bad_records;
    struct packet_cursor *cursor = packet_cursor_new(analysis->packet, STREAM_INPUT);
    bool ok = true;
    for (size_t i = 0; ok && i < bad_records->count; i++) {
        const struct bad_record *bad = &bad_records->items[i];
        deliveries->delivered[i] = side_topic_is_claimed_by(&analysis->dead_letters, bad->ordinal);
        if (!deliveries->delivered[i] && deliveries->gap_until_ms != TIME_NONE) {
            struct record record;
            ok = packet_cursor_seek(cursor, bad->ordinal, &record, error) == READ_OK;
            deliveries->delivered[i] = ok && record.timestamp_ms <= deliveries->gap_until_ms;
            deliveries->in_gap += deliveries->delivered[i] && needs_letter(analysis, bad);
        }
    }
    packet_cursor_free(cursor);
    return ok;
}

static struct finding list_missing(struct check_context *context, const struct deliveries *deliveries)
{
    const struct bad_records *bad_records = &context->analysis->ledger->bad_records;
    struct finding finding = {.check = "dead_letter",
                              .cell.window.start_ms = TIME_NONE,
                              .cause = cause_dead_letter_missing.name,
                              .evidence = EVIDENCE_EXACT,
                              .remedy = "Send each record that fails to decode to the dead-letter topic, "
                                        "unchanged or with its partition and offset."};
    finding.event_ids.items = arena_new(context->arena, bad_records->count, sizeof *finding.event_ids.items);
    for (size_t i = 0; i < bad_records->count; i++) {
        const struct bad_record *bad = &bad_records->items[i];
        if (!needs_letter(context->analysis, bad) || deliveries->delivered[i]) {
            continue;
        }
        if (finding.event_ids.count == 0) {
            finding.detail =
                arena_printf(context->arena,
                             "malformed records never reached the dead-letter topic; the first is at %s (%s)",
                             bad->place, bad->problem);
        }
        finding.event_ids.items[finding.event_ids.count++] = bad->name;
    }
    return finding;
}

static bool conclude(struct check_context *context, const struct deliveries *deliveries, long long malformed)
{
    const struct analysis *analysis = context->analysis;
    struct finding finding = list_missing(context, deliveries);
    long long missing = (long long)finding.event_ids.count;
    if (deliveries->unmatched > 0) {
        buffer_printf(context->notes, "%lld dead letter%s could not be matched to a malformed record\n",
                      (long long)deliveries->unmatched, text_plural(deliveries->unmatched));
    }
    if (missing == 0 && deliveries->in_gap > 0) {
        return check_conclude(
            context, VERDICT_INCONCLUSIVE,
            "the dead letters of %lld malformed record%s may have expired, or not been read; give a later "
            "--since, or run it again once the topic has no open transaction",
            (long long)deliveries->in_gap, text_plural(deliveries->in_gap));
    }
    if (missing == 0) {
        return check_conclude(context, VERDICT_PASS, "%lld malformed record%s reached the dead-letter topic",
                              malformed, text_plural(malformed));
    }
    if (analysis->unfinished != NULL) {
        return check_conclude(context, VERDICT_NOT_OBSERVED, "%s", analysis->unfinished);
    }
    if (deliveries->unmatched >= missing) {
        return check_conclude(
            context, VERDICT_INCONCLUSIVE,
            "%lld malformed record%s cannot be found among the dead letters, but may be there in "
            "another form; a dead letter must hold the record's bytes, its ID, or its partition and offset",
            missing, text_plural(missing));
    }
    finding.evidence = deliveries->unmatched > 0 ? EVIDENCE_CANDIDATES : finding.evidence;
    findings_add(context->findings, finding);
    return check_conclude(context, VERDICT_FAIL,
                          "%lld of %lld malformed records never reached the dead-letter topic",
                          missing - deliveries->unmatched, malformed);
}

static bool judge(struct check_context *context)
{
    const struct analysis *analysis = context->analysis;
    const struct bad_records *bad_records = &analysis->ledger->bad_records;
    bool applies = false;
    long long malformed = 0;
    int64_t most_bad = 0;
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        if (analysis->contract->inputs[i].on_malformed == MALFORMED_DEAD_LETTER) {
            applies = true;
            malformed += analysis->ledger->inputs[i].classes[EVENT_MALFORMED];
            most_bad = GREATER(most_bad, analysis->ledger->inputs[i].problems.bad_count);
        }
    }
    if (!applies) {
        return true;
    }
    if (!analysis->dead_letters.watched || malformed == 0) {
        return check_conclude(context, VERDICT_NOT_OBSERVED,
                              analysis->dead_letters.watched ? "no record was malformed"
                                                             : "the dead-letter topic was not read");
    }
    if (most_bad > RECORD_PROBLEMS_RECORDS_MAX) {
        return check_conclude(
            context, VERDICT_INCONCLUSIVE,
            "%lld records are malformed or rejected, past the limit of %d that can be traced",
            (long long)most_bad, RECORD_PROBLEMS_RECORDS_MAX);
    }
    struct deliveries deliveries = {analysis, .delivered = memory_new(bad_records->count, sizeof(bool)),
                                    .unmatched = side_topic_count_unmatched(&analysis->dead_letters),
                                    .gap_until_ms = find_gap_end(analysis->facts)};
    bool ok = find_delivered(&deliveries, context->error) && conclude(context, &deliveries, malformed);
    free(deliveries.delivered);
    return ok;
}

const struct check check_dead_letter = {"dead_letter", judge};
