/* Under on_malformed: dead_letter, every malformed record must reach the dead-letter topic. */
#include "base/text.h"
#include "explain/cause.h"
#include "judge/check.h"
#include "packet/gaps.h"

/* The surer matches are made first, so that a record does not take another's dead letter: two may have the
 * same bytes, and an envelope's empty member may or may not be an empty record. */
enum match_round {
    ROUND_PLACES,
    ROUND_CONTENTS,
    ROUND_EMPTY,
    ROUND_UNSURE_PLACES,
    ROUND_COUNT
};

struct dead_letter_matcher {
    const struct analysis *analysis;
    struct side_topic dead_letters; /* with claims of its own */
    struct event_decoders decoders;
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

static bool run_round(struct dead_letter_matcher *matcher, enum match_round round, struct error *error)
{
    const struct analysis *analysis = matcher->analysis;
    struct side_topic *dead_letters = &matcher->dead_letters;
    const struct bad_records *bad_records = &analysis->ledger->bad_records;
    struct packet_cursor *cursor = packet_cursor_new(analysis->packet, STREAM_INPUT);
    bool ok = true;
    for (size_t i = 0; ok && i < bad_records->count; i++) {
        int64_t ordinal = bad_records->items[i].ordinal;
        struct record record;
        struct event event;
        if (matcher->delivered[i]) {
            continue;
        }
        ok = packet_cursor_seek(cursor, ordinal, &record, error) == READ_OK &&
             event_decoders_decode(&matcher->decoders, &record, &event, error);
        if (ok && (round != ROUND_CONTENTS || record.value.length > 0)) {
            uint32_t letter = round == ROUND_PLACES ? side_topic_find_by_place(dead_letters, &record, &event)
                              : round == ROUND_UNSURE_PLACES
                                  ? side_topic_find_by_unsure_place(dead_letters, &record, &event)
                                  : side_topic_find(dead_letters, &record, &event);
            matcher->delivered[i] = side_topic_take(dead_letters, letter, ordinal);
        }
        if (ok && round == ROUND_COUNT - 1 && !matcher->delivered[i] && matcher->gap_until_ms != TIME_NONE &&
            record.timestamp_ms <= matcher->gap_until_ms) {
            matcher->delivered[i] = true;
            matcher->in_gap += needs_letter(analysis, &bad_records->items[i]);
        }
    }
    packet_cursor_free(cursor);
    return ok;
}

static struct finding list_missing(struct check_context *context, const struct dead_letter_matcher *matcher)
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
        if (!needs_letter(context->analysis, bad) || matcher->delivered[i]) {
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

static bool conclude(struct check_context *context, const struct dead_letter_matcher *matcher,
                     long long malformed)
{
    const struct analysis *analysis = context->analysis;
    struct finding finding = list_missing(context, matcher);
    long long missing = (long long)finding.event_ids.count;
    if (matcher->unmatched > 0) {
        buffer_printf(context->notes, "%lld dead letter%s could not be matched to a malformed record\n",
                      (long long)matcher->unmatched, text_plural(matcher->unmatched));
    }
    if (missing == 0 && matcher->in_gap > 0) {
        return check_conclude(
            context, VERDICT_INCONCLUSIVE,
            "the dead letters of %lld malformed record%s may have expired, or not been read; give a later "
            "--since, or run it again once the topic has no open transaction",
            (long long)matcher->in_gap, text_plural(matcher->in_gap));
    }
    if (missing == 0) {
        return check_conclude(context, VERDICT_PASS, "%lld malformed record%s reached the dead-letter topic",
                              malformed, text_plural(malformed));
    }
    if (analysis->unfinished != NULL) {
        return check_conclude(context, VERDICT_NOT_OBSERVED, "%s", analysis->unfinished);
    }
    if (matcher->unmatched >= missing) {
        return check_conclude(
            context, VERDICT_INCONCLUSIVE,
            "%lld malformed record%s cannot be found among the dead letters, but may be there in "
            "another form; a dead letter must hold the record's bytes, its ID, or its partition and offset",
            missing, text_plural(missing));
    }
    finding.evidence = matcher->unmatched > 0 ? EVIDENCE_CANDIDATES : finding.evidence;
    findings_add(context->findings, finding);
    return check_conclude(context, VERDICT_FAIL,
                          "%lld of %lld malformed records never reached the dead-letter topic",
                          missing - matcher->unmatched, malformed);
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
    struct dead_letter_matcher matcher = {analysis,
                                          side_topic_borrow(&analysis->dead_letters),
                                          {analysis->contract},
                                          .delivered = memory_new(bad_records->count, sizeof(bool)),
                                          .gap_until_ms = find_gap_end(analysis->facts)};
    bool ok = true;
    for (int round = 0; ok && round < ROUND_COUNT; round++) {
        ok = run_round(&matcher, (enum match_round)round, context->error);
    }
    matcher.unmatched = side_topic_count_unmatched(&matcher.dead_letters);
    ok = ok && conclude(context, &matcher, malformed);
    side_topic_free(&matcher.dead_letters);
    event_decoders_release(&matcher.decoders);
    free(matcher.delivered);
    return ok;
}

const struct check check_dead_letter = {"dead_letter", judge};
