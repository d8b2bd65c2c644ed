#include "checks/claims.h"

#include "base/random.h"

/* A record's value begins with one of these. */
enum entry_kind {
    ENTRY_VERDICT,
    ENTRY_CLAIM,
    ENTRY_UNJUDGED
};

void claim_add_place(struct buffer *out, const struct claim *claim)
{
    pack_span(out, span_of(claim->metric));
    pack_signed(out, claim->start_ms);
    pack_span(out, claim->group);
}

void claim_add_group(struct buffer *out, const struct contract *contract, const struct metric *metric,
                     struct span group)
{
    struct unpacker in = unpacker_of(group);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        pack_span(out, span_of(contract->fields[metric->group_by.items[i]].path));
        pack_span(out, unpack_span(&in));
    }
}

uint64_t claim_hash_figures(const struct metric *metric, const struct decimal *values)
{
    if (values == NULL) {
        return 0;
    }
    struct buffer packed = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < metric->measure_count; i++) {
        packed.length = 0;
        pack_span(&packed, span_of(metric->measures[i].name));
        pack_decimal(&packed, decimal_is_null(values[i]) ? values[i] : decimal_trim(values[i]));
        sum += span_hash(buffer_span(&packed));
    }
    buffer_free(&packed);
    return sum | 1;
}

static uint64_t hash_events(const struct text_list *ids)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < ids->count; i++) {
        sum += random_mix(span_hash(span_of(ids->items[i])));
    }
    return ids->count > 0 ? sum | 1 : 0;
}

static const char *keep(struct claims *claims, const char *text)
{
    return arena_text(&claims->arena, span_of(text));
}

static void gather_finding(struct claims *claims, const struct contract *contract,
                           const struct finding *finding, int64_t shift_ms)
{
    struct claim claim = {keep(claims, finding->check),
                          keep(claims, finding->cause),
                          finding->metric != NULL ? keep(claims, finding->metric->name) : "",
                          finding->start_ms != TIME_NONE ? finding->start_ms + shift_ms : TIME_NONE,
                          .severity = finding->severity,
                          .events = hash_events(&finding->event_ids),
                          .finding = finding};
    if (finding->metric != NULL && finding->group.data != NULL) {
        struct buffer group = {0};
        claim_add_group(&group, contract, finding->metric, finding->group);
        claim.group = arena_span(&claims->arena, buffer_span(&group));
        claim.expected = claim_hash_figures(finding->metric, finding->expected);
        claim.observed = claim_hash_figures(finding->metric, finding->observed);
        buffer_free(&group);
    }
    LIST_PUSH(*claims, claim);
}

static void gather_unjudged(struct claims *claims, const struct comparison *comparison, int64_t shift_ms)
{
    struct buffer group = {0};
    struct buffer place = {0};
    for (uint32_t i = 0; i < comparison->standings.count; i++) {
        enum cell_state state = comparison->standings.items[i].state;
        if (state == CELL_OPEN || state == CELL_PARTIAL) {
            group.length = place.length = 0;
            claim_add_group(&group, comparison->analysis->contract, comparison->metric,
                            sheet_group(&comparison->sheet, i));
            claim_add_place(
                &place,
                &(struct claim){.metric = comparison->metric->name,
                                .start_ms = comparison->sheet.cells.items[i].window.start_ms + shift_ms,
                                .group = buffer_span(&group)});
            (void)interner_add(&claims->unjudged, buffer_span(&place));
        }
    }
    buffer_free(&group);
    buffer_free(&place);
}

static enum verdict plain_verdict(const struct judgement *judgement)
{
    enum verdict verdict = VERDICT_PASS;
    bool compared = false;
    for (size_t i = 0; i < judgement->results.count; i++) {
        const struct check_result *result = &judgement->results.items[i];
        verdict = strcmp(result->name, "expect") == 0 ? verdict : LESSER(verdict, result->ruling.verdict);
        compared |= result->ruling.verdict == VERDICT_PASS &&
                    (strcmp(result->name, "parity") == 0 || strcmp(result->name, "baseline") == 0);
    }
    return verdict == VERDICT_PASS && !compared ? VERDICT_INCONCLUSIVE : verdict;
}

void claims_gather(struct claims *claims, const struct judgement *judgement, int64_t shift_ms)
{
    const struct analysis *analysis = judgement->analysis;
    claims->verdict = plain_verdict(judgement);
    for (size_t i = 0; i < analysis->findings.count; i++) {
        gather_finding(claims, analysis->contract, &analysis->findings.items[i], shift_ms);
    }
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        if (analysis->comparisons.items[i]->side == SIDE_RESULTS) {
            gather_unjudged(claims, analysis->comparisons.items[i], shift_ms);
        }
    }
}

void claims_free(struct claims *claims)
{
    free(claims->items);
    interner_free(&claims->unjudged);
    arena_free(&claims->arena);
    *claims = (struct claims){0};
}

void claims_drop_check(struct claims *claims, const char *check)
{
    size_t kept = 0;
    for (size_t i = 0; i < claims->count; i++) {
        claims->items[kept] = claims->items[i];
        kept += strcmp(claims->items[i].check, check) != 0;
    }
    claims->count = kept;
}

static bool write_entry(struct buffer *entry, struct record_sink sink, struct error *error)
{
    struct record record = {PARTITION_NONE, .timestamp_ms = TIME_NONE, .value = buffer_span(entry)};
    entry->length = 0;
    return sink.take(sink.context, &record, error);
}

bool claims_write(const struct claims *claims, struct record_sink sink, struct error *error)
{
    struct buffer entry = {0};
    pack_unsigned(&entry, ENTRY_VERDICT);
    pack_unsigned(&entry, claims->verdict);
    bool ok = write_entry(&entry, sink, error);
    for (size_t i = 0; ok && i < claims->count; i++) {
        const struct claim *claim = &claims->items[i];
        pack_unsigned(&entry, ENTRY_CLAIM);
        pack_span(&entry, span_of(claim->check));
        pack_span(&entry, span_of(claim->cause));
        claim_add_place(&entry, claim);
        pack_unsigned(&entry, claim->severity);
        pack_unsigned(&entry, claim->events);
        pack_unsigned(&entry, claim->expected);
        pack_unsigned(&entry, claim->observed);
        ok = write_entry(&entry, sink, error);
    }
    for (uint32_t i = 0; ok && i < interner_count(&claims->unjudged); i++) {
        pack_unsigned(&entry, ENTRY_UNJUDGED);
        pack_span(&entry, interner_key(&claims->unjudged, i));
        ok = write_entry(&entry, sink, error);
    }
    buffer_free(&entry);
    return ok;
}

static bool read_claim(struct claims *claims, struct unpacker *in)
{
    struct claim claim = {.check = arena_text(&claims->arena, unpack_span(in))};
    claim.cause = arena_text(&claims->arena, unpack_span(in));
    claim.metric = arena_text(&claims->arena, unpack_span(in));
    claim.start_ms = unpack_signed(in);
    claim.group = arena_span(&claims->arena, unpack_span(in));
    uint64_t severity = unpack_unsigned(in);
    claim.severity = (enum severity)LESSER(severity, SEVERITY_ACCEPTED);
    claim.events = unpack_unsigned(in);
    claim.expected = unpack_unsigned(in);
    claim.observed = unpack_unsigned(in);
    LIST_PUSH(*claims, claim);
    return severity <= SEVERITY_ACCEPTED &&
           (claim.start_ms == TIME_NONE
                ? claim.group.data == NULL
                : claim.start_ms >= 2 * TIME_FIRST_MS && claim.start_ms <= TIME_LAST_MS);
}

static bool read_entry(void *context, const struct record *record, struct error *error)
{
    struct claims *claims = context;
    struct unpacker in = unpacker_of(record->value);
    uint64_t kind = unpack_unsigned(&in);
    bool ok = true;
    if (kind == ENTRY_VERDICT) {
        uint64_t verdict = unpack_unsigned(&in);
        ok = verdict <= VERDICT_PASS;
        claims->verdict = ok ? (enum verdict)verdict : VERDICT_INCONCLUSIVE;
    } else if (kind == ENTRY_CLAIM) {
        ok = read_claim(claims, &in);
    } else if (kind == ENTRY_UNJUDGED) {
        struct span place = unpack_span(&in);
        ok = place.data != NULL;
        (void)interner_add(&claims->unjudged, ok ? place : span_of(""));
    }
    return (ok && !in.failed) || error_set(error, "the packet is damaged: an original finding is unreadable");
}

bool claims_read(struct claims *claims, struct packet *packet, const char *stream, struct error *error)
{
    claims->verdict = VERDICT_INCONCLUSIVE;
    return packet_read(packet, stream, (struct record_sink){read_entry, claims}, error);
}
