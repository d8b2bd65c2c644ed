/* Under on_malformed: dead_letter, every malformed record must reach the dead-letter topic. A dead letter is
 * matched to its record by the partition and offset that it states, or else by the bytes that it carries. */
#include "base/text.h"
#include "checks/check.h"
#include "codec/json.h"

struct matcher {
    const struct audit *audit;
    struct interner places; /* numbered as the bad records are */
    struct interner contents;
    bool *delivered;
    int64_t *letters; /* for each content: bad records with equal bytes each need their own */
    int64_t strays;
    struct arena scratch;
};

static bool ends_with(struct span name, const char *word)
{
    size_t length = strlen(word);
    return name.length >= length && span_is_folded(span_after(name, name.length - length), word);
}

/* Spring writes the numbers in binary; Connect and Kafka Streams as text. */
static void note_coordinate(int64_t place[2], struct span name, struct span value)
{
    int64_t number = 0;
    if (!span_to_integer(value, &number)) {
        if (value.length != 4 && value.length != 8) {
            return;
        }
        for (size_t i = 0; i < value.length; i++) {
            number = (int64_t)((uint64_t)number << 8 | (unsigned char)value.data[i]);
        }
    }
    place[0] = ends_with(name, "partition") ? number : place[0];
    place[1] = ends_with(name, "offset") ? number : place[1];
}

static bool match_content(struct matcher *matcher, struct span bytes)
{
    uint64_t hash = audit_hash_value(bytes);
    uint32_t pile = interner_find(&matcher->contents, INTERNER_KEY(hash));
    if (pile != INTERNER_ABSENT) {
        matcher->letters[pile]++;
    }
    return pile != INTERNER_ABSENT;
}

static bool match_envelope(struct matcher *matcher, const struct value *envelope)
{
    struct json_items items = json_items_of(envelope);
    struct buffer decoded = {0};
    struct value item;
    bool matched = false;
    bool has_null = false;
    bool has_empty = false;
    for (struct span name; !matched && json_items_next(&items, &name, &item, &matcher->scratch);) {
        decoded.length = 0;
        has_null |= item.kind == VALUE_NULL && !ends_with(name, "key");
        has_empty |= item.text.length == 0 && !ends_with(name, "key");
        matched = item.kind != VALUE_NULL && item.text.length > 0 &&
                  (match_content(matcher, item.text) ||
                   (text_add_unbase64(&decoded, item.text) && match_content(matcher, buffer_span(&decoded))));
    }
    buffer_free(&decoded);
    return matched || (has_empty && match_content(matcher, span_of(""))) ||
           (has_null && match_content(matcher, (struct span){0}));
}

static bool take_letter(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct matcher *matcher = context;
    int64_t place[2] = {-1, -1};
    struct value envelope;
    struct value item;
    arena_reset(&matcher->scratch);
    (void)json_parse(record->value, JSON_RAW_BYTES, &envelope, &matcher->scratch);
    struct json_items items = json_items_of(&envelope);
    for (struct span name; json_items_next(&items, &name, &item, &matcher->scratch);) {
        note_coordinate(place, name, item.text);
    }
    for (struct unpacker in = unpacker_of(record->headers); unpacker_more(&in);) {
        struct span name = unpack_span(&in);
        note_coordinate(place, name, unpack_span(&in));
    }
    uint32_t index = interner_find(&matcher->places, INTERNER_KEY(place));
    if (index != INTERNER_ABSENT) {
        matcher->delivered[index] = true;
    } else if (!match_content(matcher, record->value) && !match_envelope(matcher, &envelope)) {
        matcher->strays++;
    }
    return true;
}

static struct finding list_missing(struct analysis *analysis, struct matcher *matcher)
{
    const struct audit *audit = matcher->audit;
    struct finding finding = {.check = "dead_letter",
                              .start_ms = TIME_NONE,
                              .cause = "dead_letter_missing",
                              .evidence = EVIDENCE_EXACT,
                              .remedy = "Send each record that fails to decode to the dead-letter topic, "
                                        "unchanged or with its partition and offset."};
    finding.event_ids.items =
        arena_new(&analysis->arena, audit->bad_records.count, sizeof *finding.event_ids.items);
    for (size_t i = 0; i < audit->bad_records.count; i++) {
        const struct bad_record *bad = &audit->bad_records.items[i];
        if (bad->class != EVENT_MALFORMED || matcher->delivered[i] ||
            matcher->letters[interner_find(&matcher->contents, INTERNER_KEY(bad->value_hash))]-- > 0) {
            continue;
        }
        if (finding.event_ids.count == 0) {
            finding.detail =
                arena_printf(&analysis->arena,
                             "malformed records never reached the dead-letter topic; the first is at %s (%s)",
                             bad->place, bad->problem);
        }
        finding.event_ids.items[finding.event_ids.count++] = bad->name;
    }
    return finding;
}

static bool rule(struct analysis *analysis, struct matcher *matcher, struct ruling *ruling)
{
    long long malformed = analysis->ledger->classes[EVENT_MALFORMED];
    struct finding finding = list_missing(analysis, matcher);
    long long missing = (long long)finding.event_ids.count;
    if (matcher->strays > 0) {
        buffer_printf(&analysis->notes, "%lld dead letter%s could not be matched to a malformed record\n",
                      (long long)matcher->strays, text_plural(matcher->strays));
    }
    if (missing == 0) {
        return ruling_set(ruling, analysis, VERDICT_PASS,
                          "%lld malformed record%s reached the dead-letter topic", malformed,
                          text_plural(malformed));
    }
    if (analysis->unfinished != NULL) {
        return ruling_set(ruling, analysis, VERDICT_NOT_OBSERVED, "%s", analysis->unfinished);
    }
    if (matcher->strays >= missing) {
        return ruling_set(ruling, analysis, VERDICT_INCONCLUSIVE,
                          "%lld malformed record%s cannot be found among the dead letters, which may be them "
                          "in another form; "
                          "a dead letter must hold the record's bytes, or its partition and offset",
                          missing, text_plural(missing));
    }
    finding.evidence = matcher->strays > 0 ? EVIDENCE_CANDIDATES : finding.evidence;
    LIST_PUSH(analysis->findings, finding);
    return ruling_set(ruling, analysis, VERDICT_FAIL,
                      "%lld of %lld malformed records never reached the dead-letter topic",
                      missing - matcher->strays, malformed);
}

static bool judge(struct analysis *analysis, struct ruling *ruling, struct error *error)
{
    const struct audit *audit = &analysis->ledger->audit;
    if (analysis->contract->on_malformed != MALFORMED_DEAD_LETTER) {
        return true;
    }
    if (!analysis->dead_letters.watched || analysis->ledger->classes[EVENT_MALFORMED] == 0) {
        return ruling_set(ruling, analysis, VERDICT_NOT_OBSERVED,
                          analysis->dead_letters.watched ? "no record was malformed"
                                                         : "the dead-letter topic was not read");
    }
    if (audit->bad_count > AUDIT_RECORDS_MAX) {
        return ruling_set(ruling, analysis, VERDICT_INCONCLUSIVE,
                          "%lld records are malformed or rejected, past the limit of %d that can be traced",
                          (long long)audit->bad_count, AUDIT_RECORDS_MAX);
    }
    struct matcher matcher = {audit, .delivered = memory_new(audit->bad_records.count, sizeof(bool)),
                              .letters = memory_new(audit->bad_records.count, sizeof(int64_t))};
    for (size_t i = 0; i < audit->bad_records.count; i++) {
        int64_t place[2] = {audit->bad_records.items[i].partition, audit->bad_records.items[i].offset};
        (void)interner_add(&matcher.places, INTERNER_KEY(place));
        (void)interner_add(&matcher.contents, INTERNER_KEY(audit->bad_records.items[i].value_hash));
    }
    bool ok = packet_read(analysis->packet, STREAM_DEAD_LETTER, (struct record_sink){take_letter, &matcher},
                          error) &&
              rule(analysis, &matcher, ruling);
    interner_free(&matcher.places);
    interner_free(&matcher.contents);
    arena_free(&matcher.scratch);
    free(matcher.delivered);
    free(matcher.letters);
    return ok;
}

const struct check check_dead_letter = {"dead_letter", judge};
