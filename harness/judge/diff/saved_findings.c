#include "judge/diff/saved_findings.h"

#include "base/random.h"
#include "compare/cell_view.h"
#include "events/event.h"
#include "recompute/figures.h"

/* A record's value begins with one of these. */
enum saved_entry_kind {
    ENTRY_VERDICT,
    ENTRY_SAVED_FINDING,
    ENTRY_UNJUDGED
};

void saved_finding_add_place(struct buffer *out, const struct saved_finding *saved)
{
    pack_span(out, span_of(saved->metric));
    pack_signed(out, saved->start_ms);
    pack_span(out, saved->group);
}

/* A query's times move with those of its events. */
static void pack_shifted(struct buffer *out, const struct metric *metric, const struct field *field,
                         struct span text, int64_t shift_ms)
{
    bool is_time = field->type == FIELD_TIMESTAMP;
    int64_t time_ms = 0;
    if (shift_ms == 0 || metric->query == NULL || text.data == NULL ||
        !(is_time || span_is_folded(span_of(metric->query->time), field->path)) ||
        !timestamp_parse(&field->format, text, &time_ms)) {
        pack_span(out, text);
        return;
    }
    event_pack_value(out, field, &(struct value){VALUE_NUMBER, text}, decimal_of(time_ms + shift_ms));
}

static void add_shifted_group(struct buffer *out, const struct metric *metric, struct span group,
                              int64_t shift_ms)
{
    struct unpacker in = unpacker_of(group);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        const struct field *field = &metric->input->fields[metric->group_by.items[i]];
        pack_span(out, span_of(field->path));
        pack_shifted(out, metric, field, unpack_span(&in), shift_ms);
    }
}

void saved_finding_add_group(struct buffer *out, const struct metric *metric, struct span group)
{
    add_shifted_group(out, metric, group, 0);
}

static uint64_t hash_shifted_figures(const struct metric *metric, const struct decimal *values,
                                     int64_t shift_ms)
{
    if (values == NULL) {
        return 0;
    }
    struct buffer packed = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < figures_count(metric); i++) {
        packed.length = 0;
        pack_span(&packed, span_of(figures_name(metric, i)));
        if (metric->query != NULL) {
            pack_shifted(&packed, metric, &metric->input->fields[metric->group_by.count + i],
                         figures_text(metric, values, i, NULL), shift_ms);
        } else {
            pack_decimal(&packed, decimal_is_null(values[i]) ? values[i] : decimal_trim(values[i]));
        }
        sum += span_hash(buffer_span(&packed));
    }
    buffer_free(&packed);
    return sum | 1;
}

uint64_t saved_finding_hash_figures(const struct metric *metric, const struct decimal *values)
{
    return hash_shifted_figures(metric, values, 0);
}

static uint64_t hash_events(const struct text_list *ids)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < ids->count; i++) {
        sum += random_mix(span_hash(span_of(ids->items[i])));
    }
    return ids->count > 0 ? sum | 1 : 0;
}

static const char *keep(struct saved_findings *set, const char *text)
{
    return arena_text(&set->arena, span_of(text));
}

static int64_t shifted_start(struct window window, int64_t shift_ms)
{
    return window.start_ms != TIME_NONE ? window.start_ms + shift_ms : TIME_NONE;
}

static void gather_finding(struct saved_findings *set, const struct finding *finding, int64_t shift_ms)
{
    struct saved_finding saved = {keep(set, finding->check),
                                  keep(set, finding->cause),
                                  finding->metric != NULL ? keep(set, finding->metric->name) : "",
                                  shifted_start(finding->cell.window, shift_ms),
                                  .severity = finding->severity,
                                  .events = hash_events(&finding->event_ids),
                                  .finding = finding};
    if (finding->metric != NULL && finding->cell.group.data != NULL) {
        struct buffer group = {0};
        add_shifted_group(&group, finding->metric, finding->cell.group, shift_ms);
        saved.group = arena_span(&set->arena, buffer_span(&group));
        saved.expected = hash_shifted_figures(finding->metric, finding->expected, shift_ms);
        saved.observed = hash_shifted_figures(finding->metric, finding->observed, shift_ms);
        buffer_free(&group);
    }
    PAGED_PUSH(set->arena.pager, *set, saved);
}

static void gather_unjudged(struct saved_findings *set, const struct comparison *comparison, int64_t shift_ms)
{
    struct buffer group = {0};
    struct buffer place = {0};
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        enum cell_state state = cell_at(comparison, i).state;
        if (state == CELL_OPEN || state == CELL_PARTIAL) {
            group.length = place.length = 0;
            add_shifted_group(&group, comparison->metric, cell_at(comparison, i).key.group, shift_ms);
            saved_finding_add_place(
                &place, &(struct saved_finding){
                            .metric = comparison->metric->name,
                            .start_ms = shifted_start(cell_at(comparison, i).key.window, shift_ms),
                            .group = buffer_span(&group)});
            (void)interner_add(&set->unjudged, buffer_span(&place));
        }
    }
    buffer_free(&group);
    buffer_free(&place);
}

void saved_findings_gather(struct saved_findings *set, const struct judgement *judgement, int64_t shift_ms)
{
    const struct analysis *analysis = judgement->analysis;
    set->verdict = judgement->actual_verdict;
    for (size_t i = 0; i < judgement->findings.count; i++) {
        gather_finding(set, &judgement->findings.items[i], shift_ms);
    }
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        if (analysis->comparisons.items[i]->side == SIDE_RESULTS) {
            gather_unjudged(set, analysis->comparisons.items[i], shift_ms);
        }
    }
}

void saved_findings_free(struct saved_findings *set)
{
    pager_free(set->arena.pager, set->items);
    interner_free(&set->unjudged);
    arena_free(&set->arena);
    *set = (struct saved_findings){0};
}

void saved_findings_drop_check(struct saved_findings *set, const char *check)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        set->items[kept] = set->items[i];
        kept += strcmp(set->items[i].check, check) != 0;
    }
    set->count = kept;
}

static bool write_entry(struct buffer *entry, struct record_sink sink, struct error *error)
{
    struct record record = {PARTITION_NONE, .timestamp_ms = TIME_NONE, .value = buffer_span(entry)};
    entry->length = 0;
    return sink.take(sink.context, &record, error);
}

bool saved_findings_write(const struct saved_findings *set, struct record_sink sink, struct error *error)
{
    struct buffer entry = {0};
    pack_unsigned(&entry, ENTRY_VERDICT);
    pack_unsigned(&entry, set->verdict);
    bool ok = write_entry(&entry, sink, error);
    for (size_t i = 0; ok && i < set->count; i++) {
        const struct saved_finding *saved = &set->items[i];
        pack_unsigned(&entry, ENTRY_SAVED_FINDING);
        pack_span(&entry, span_of(saved->check));
        pack_span(&entry, span_of(saved->cause));
        saved_finding_add_place(&entry, saved);
        pack_unsigned(&entry, saved->severity);
        pack_unsigned(&entry, saved->events);
        pack_unsigned(&entry, saved->expected);
        pack_unsigned(&entry, saved->observed);
        ok = write_entry(&entry, sink, error);
    }
    for (uint32_t i = 0; ok && i < interner_count(&set->unjudged); i++) {
        pack_unsigned(&entry, ENTRY_UNJUDGED);
        pack_span(&entry, interner_key(&set->unjudged, i));
        ok = write_entry(&entry, sink, error);
    }
    buffer_free(&entry);
    return ok;
}

static bool read_saved_finding(struct saved_findings *set, struct unpacker *in)
{
    struct saved_finding saved = {.check = arena_text(&set->arena, unpack_span(in))};
    saved.cause = arena_text(&set->arena, unpack_span(in));
    saved.metric = arena_text(&set->arena, unpack_span(in));
    saved.start_ms = unpack_signed(in);
    saved.group = arena_span(&set->arena, unpack_span(in));
    uint64_t severity = unpack_unsigned(in);
    saved.severity = (enum severity)LESSER(severity, SEVERITY_ACCEPTED);
    saved.events = unpack_unsigned(in);
    saved.expected = unpack_unsigned(in);
    saved.observed = unpack_unsigned(in);
    PAGED_PUSH(set->arena.pager, *set, saved);
    return severity <= SEVERITY_ACCEPTED &&
           (saved.start_ms == TIME_NONE ||
            (saved.start_ms >= 2 * TIME_FIRST_MS && saved.start_ms <= TIME_LAST_MS));
}

static bool read_entry(void *context, const struct record *record, struct error *error)
{
    struct saved_findings *set = context;
    struct unpacker in = unpacker_of(record->value);
    uint64_t kind = unpack_unsigned(&in);
    bool ok = true;
    if (kind == ENTRY_VERDICT) {
        uint64_t verdict = unpack_unsigned(&in);
        ok = verdict <= VERDICT_PASS;
        set->verdict = ok ? (enum verdict)verdict : VERDICT_INCONCLUSIVE;
    } else if (kind == ENTRY_SAVED_FINDING) {
        ok = read_saved_finding(set, &in);
    } else if (kind == ENTRY_UNJUDGED) {
        struct span place = unpack_span(&in);
        ok = place.data != NULL;
        (void)interner_add(&set->unjudged, ok ? place : span_of(""));
    }
    return (ok && !in.failed) || error_set(error, "the packet is damaged: an original finding is unreadable");
}

bool saved_findings_read(struct saved_findings *set, struct packet *packet, const char *stream,
                         struct error *error)
{
    set->verdict = VERDICT_INCONCLUSIVE;
    return packet_read(packet, stream, (struct record_sink){read_entry, set}, error);
}
