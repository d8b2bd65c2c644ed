#include "explain/explainer.h"

#include "compare/cell_walk.h"
#include "compare/late_on_purpose.h"
#include "explain/late_context.h"

enum {
    GATHERED_RECORDS_MAX = 2000000
};

/* A walk of the ledger that visits each entry in each judged cell that holds it, and can fetch its record. */
struct record_scan {
    struct explainer *explainer;
    bool (*visit)(struct record_scan *scan, uint32_t cell, unsigned roles, struct error *error);
    /* Optional: sees each entry first, in whatever cell. */
    bool (*preview)(struct record_scan *scan, unsigned roles, struct error *error);
    bool only_wrong_groups;
    struct cell_walk walk;
    struct late_on_purpose on_purpose;
    bool uses_traits;
    bool repeats_time;                 /* of the entry at hand */
    LIST(uint32_t) right_by_partition; /* how many events of right cells have come */
    uint32_t right_in_all;
    int64_t last_judged;
    struct buffer text;
    bool *suspects;
    size_t suspects_left;
};

static unsigned base_role(const struct ledger_entry *entry)
{
    if (entry->class >= EVENT_MALFORMED) {
        return entry->passes && !entry->aborted ? ROLE_MALFORMED : 0;
    }
    if (entry->aborted || entry->class == EVENT_DUPLICATE) {
        return !entry->passes                       ? 0
               : entry->aborted                     ? ROLE_ABORTED
               : entry->dedup_role == DEDUP_REMOVED ? ROLE_DUPLICATE
               : entry->dedup_role == DEDUP_DELETED ? ROLE_SUPERSEDED | ROLE_DELETED
                                                    : ROLE_SUPERSEDED;
    }
    static const unsigned by_dedup_role[] = {[DEDUP_FORGOTTEN] = ROLE_FORGOTTEN,
                                             [DEDUP_KEPT] = ROLE_HAS_DUPLICATES,
                                             [DEDUP_CORRECTS] = ROLE_HAS_DUPLICATES | ROLE_CORRECTS};
    return entry->passes ? ROLE_COUNTED | by_dedup_role[entry->dedup_role] : ROLE_FILTERED;
}

static unsigned delay_roles(const struct record_scan *scan, const struct ledger_entry *entry)
{
    const struct arrival arrival = {entry->marks, entry->faults, entry->time_ms,
                                    watermark_partition_ms(&scan->walk.watermark, entry),
                                    scan->walk.met.greatest_ms};
    return (arrival_is_in_order(&arrival, scan->on_purpose.metric) ? ROLE_IN_ORDER : 0U) |
           (late_on_purpose_holds(&scan->on_purpose, &arrival) ? ROLE_ON_PURPOSE : 0U);
}

static uint32_t *right_on_partition(struct record_scan *scan)
{
    size_t partition = (size_t)scan->walk.entry->partition;
    while (scan->right_by_partition.count <= partition) {
        LIST_PUSH(scan->right_by_partition, 0);
    }
    return &scan->right_by_partition.items[partition];
}

/* An event with duplicates counts even if its own offset was skipped, so it shows nothing. */
static void count_right_event(struct record_scan *scan, unsigned role)
{
    if (scan->uses_traits && (role & (ROLE_COUNTED | ROLE_HAS_DUPLICATES)) == ROLE_COUNTED) {
        ++*right_on_partition(scan);
        scan->right_in_all++;
    }
}

static bool visit_entry(void *context, struct cell_walk *walk, struct error *error)
{
    struct record_scan *scan = context;
    const struct comparison *comparison = walk->comparison;
    const struct ledger_entry *entry = walk->entry;
    if (operation_has_no_row(entry->operation)) {
        return scan->preview(scan, (entry->marks & MARK_LATE_ON_PURPOSE) != 0 ? ROLE_ON_PURPOSE : 0U, error);
    }
    unsigned role = base_role(entry);
    role |=
        role != 0 ? delay_roles(scan, entry) | (entry->operation == OPERATION_UPDATE ? ROLE_UPDATE : 0U) : 0U;
    late_on_purpose_note(&scan->on_purpose, entry->faults, entry->time_ms);
    scan->repeats_time = scan->uses_traits && traits_note_time(&scan->explainer->traits, entry);
    if (scan->preview != NULL && !scan->preview(scan, role, error)) {
        return false;
    }
    if (scan->visit == NULL ||
        (scan->only_wrong_groups && !wrong_groups_holds(&scan->explainer->wrong_groups, entry->group))) {
        count_right_event(scan, role);
        return true;
    }
    bool is_right = false;
    bool is_wrong = false;
    for (size_t i = 0; role != 0 && i < walk->window_count; i++) {
        uint32_t cell = cell_walk_cell(walk, i);
        if (cell == INTERNER_ABSENT || !cell_is_judged(&comparison->cells.items[cell])) {
            continue;
        }
        *(comparison->cells.items[cell].state == CELL_RIGHT ? &is_right : &is_wrong) = true;
        if (!scan->visit(scan, cell, role | cell_walk_lateness(walk, i), error)) {
            return false;
        }
    }
    count_right_event(scan, is_right && !is_wrong ? role : 0);
    return true;
}

static bool collect_correction(struct record_scan *scan, unsigned roles, struct error *error);

static bool walk_cells(struct record_scan *scan, struct error *error)
{
    const struct comparison *comparison = scan->explainer->comparison;
    scan->walk = (struct cell_walk){comparison, visit_entry, scan,
                                    .takes_rowless = scan->preview == collect_correction};
    scan->on_purpose = late_on_purpose_begin(comparison->analysis->facts, comparison->metric);
    bool ok = cell_walk_run(&scan->walk, error);
    traits_forget_times(&scan->explainer->traits);
    free(scan->right_by_partition.items);
    buffer_free(&scan->text);
    return ok;
}

static bool survey(struct record_scan *scan, uint32_t cell, unsigned roles, struct error *error)
{
    (void)error;
    const struct ledger_entry *entry = scan->walk.entry;
    struct compared_cell *compared = &scan->explainer->comparison->cells.items[cell];
    bool counted = (roles & ROLE_COUNTED) != 0;
    compared->roles |= counted ? roles : roles & ((ROLE_LATE - 1) | ROLE_DELETED);
    compared->records_wanted += compared->records_wanted < UINT32_MAX;
    if (counted && scan->last_judged != entry->ordinal) {
        scan->last_judged = entry->ordinal;
        scan->explainer->judged_events++;
        odds_add(&scan->explainer->odds, entry);
    }
    return true;
}

static bool keep_if_in_wrong_group(struct record_scan *scan, unsigned roles, struct error *error)
{
    (void)roles;
    return wrong_groups_offer(&scan->explainer->wrong_groups, scan->walk.entry, error);
}

bool records_survey(struct explainer *explainer, struct error *error)
{
    wrong_groups_init(&explainer->wrong_groups, explainer->comparison);
    bool ok = walk_cells(&(struct record_scan){explainer, survey, keep_if_in_wrong_group, .last_judged = -1},
                         error);
    odds_settle(&explainer->odds);
    return ok;
}

static void pack_filtered_fields(struct buffer *out, const struct input *input, const struct event *event,
                                 const struct filter *filter)
{
    for (size_t i = 0; i < filter->count; i++) {
        event_pack_fields(out, input, event, &(struct field_list){&filter->items[i].field, 1});
    }
}

static void add_record_details(struct record_scan *scan, struct cell_record *gathered,
                               const struct record *record, const struct event *event)
{
    struct comparison *comparison = scan->explainer->comparison;
    struct analysis *analysis = comparison->analysis;
    const struct input *input = comparison->metric->input;
    struct buffer *text = &scan->text;
    text->length = 0;
    event_write_name(text, input, event, record);
    gathered->name = arena_text(&comparison->arena, buffer_span(text));
    if (input->dedup.by.count > 0) {
        text->length = 0;
        if (event_has_dedup_key(input, event)) {
            event_pack_fields(text, input, event, &input->dedup.by);
        } else {
            buffer_add(text, INTERNER_KEY(gathered->ordinal));
        }
    }
    gathered->identity = span_hash(buffer_span(text));

    gathered->side_record = side_topic_find(&analysis->late, record, event);
    if ((gathered->roles & ROLE_LATE) != 0 &&
        side_topic_take(&analysis->late, gathered->side_record, gathered->ordinal)) {
        gathered->roles |= ROLE_ON_LATE_TOPIC;
    }
    if (side_topic_take(&analysis->dead_letters, side_topic_find(&analysis->dead_letters, record, event),
                        gathered->ordinal)) {
        gathered->roles |= ROLE_DEAD_LETTERED;
    }

    text->length = 0;
    pack_filtered_fields(text, input, event, &input->where);
    pack_filtered_fields(text, input, event, &comparison->metric->where);
    gathered->filter_kind = (uint32_t)span_hash(buffer_span(text));
    traits_list(&scan->explainer->traits,
                &(struct trait_source){comparison->metric, record, event, scan->repeats_time},
                gathered->traits);
}

static bool make_cell_record(struct record_scan *scan, unsigned roles, struct cell_record *gathered,
                             struct error *error)
{
    struct comparison *comparison = scan->explainer->comparison;
    const struct ledger_entry *entry = scan->walk.entry;
    struct record record;
    struct event event;
    if (!cell_walk_fetch(&scan->walk, &record, &event, error)) {
        return false;
    }
    *gathered = (struct cell_record){
        .ordinal = entry->ordinal,
        .time_ms = entry->time_ms,
        .offset = record.offset,
        .partition = record.partition,
        .roles = roles,
        .values = arena_copy(&comparison->arena, entry->values, comparison->metric->measure_count,
                             sizeof *entry->values),
        .lane = watermark_lane(&scan->walk.watermark, entry),
        .right_before = {[BY_PARTITION] = *right_on_partition(scan), [BY_ARRIVAL] = scan->right_in_all},
        .watermark_ms = scan->walk.met.greatest_ms,
        .moved_by = scan->walk.met.moved_by,
    };
    add_record_details(scan, gathered, &record, &event);
    return true;
}

static bool collect(struct record_scan *scan, uint32_t cell, unsigned roles, struct error *error)
{
    struct compared_cell *compared = &scan->explainer->comparison->cells.items[cell];
    if (compared->records == NULL) {
        return true;
    }
    const struct comparison *comparison = scan->explainer->comparison;
    unsigned by_fastest = lateness_roles(comparison, scan->walk.watermark.overall.greatest_ms,
                                         comparison->expected.cells.items[cell].window.end_ms);
    roles |= (by_fastest & ROLE_PAST_ALLOWED) != 0 ? ROLE_OVERTAKEN : 0U;
    return make_cell_record(scan, roles, &compared->records[compared->record_count++], error);
}

static bool collect_correction(struct record_scan *scan, unsigned roles, struct error *error)
{
    struct cell_record correction;
    const struct ledger_entry *entry = scan->walk.entry;
    bool replaces = entry->dedup_role == DEDUP_CORRECTS || entry->operation == OPERATION_TRUNCATE ||
                    (entry->operation != OPERATION_NONE && entry->dedup_role > DEDUP_REMOVED &&
                     entry->operation >= OPERATION_UPDATE);
    if (!replaces) {
        return true;
    }
    if (!make_cell_record(scan, roles | ROLE_LATE, &correction, error)) {
        return false;
    }
    late_context_add_correction(scan->explainer, &correction);
    return true;
}

static void make_room(struct comparison *comparison, enum cell_state state, int64_t *room)
{
    for (size_t i = 0; i < comparison->cells.count; i++) {
        struct compared_cell *compared = &comparison->cells.items[i];
        if (compared->state == state && !compared->explained && compared->records_wanted <= *room) {
            compared->records =
                arena_new(&comparison->arena, compared->records_wanted, sizeof *compared->records);
            *room -= compared->records_wanted;
        }
    }
}

bool records_gather(struct explainer *explainer, struct error *error)
{
    struct comparison *comparison = explainer->comparison;
    int64_t room = GATHERED_RECORDS_MAX;
    make_room(comparison, CELL_WRONG, &room);
    /* A right cell matters too if one of its events may have been sent to the late topic as well. */
    if (comparison->analysis->late.records > 0 &&
        comparison->metric->lateness.policy == LATENESS_SIDE_OUTPUT) {
        make_room(comparison, CELL_RIGHT, &room);
    }
    if (room == GATHERED_RECORDS_MAX) {
        return true;
    }
    /* Corrections lie all over the packet, so to fetch them is to expand all of it. That is left until it is
     * known to matter, unless they must claim side records in arrival order with the others. */
    if (comparison->analysis->late.records > 0 || comparison->analysis->dead_letters.records > 0) {
        return walk_cells(&(struct record_scan){explainer, collect, collect_correction, .uses_traits = true},
                          error) &&
               late_context_apply(explainer, error);
    }
    return walk_cells(&(struct record_scan){explainer, collect,
                                            .only_wrong_groups = explainer->wrong_groups.holds != NULL,
                                            .uses_traits = true},
                      error) &&
           (!late_context_needs_corrections(explainer) ||
            walk_cells(&(struct record_scan){explainer, .preview = collect_correction}, error)) &&
           late_context_apply(explainer, error);
}

static bool clear_traits(struct record_scan *scan, uint32_t cell, unsigned roles, struct error *error)
{
    const struct comparison *comparison = scan->explainer->comparison;
    struct record record;
    struct event event;
    uint32_t traits[TRAITS_MAX];
    if (scan->suspects_left == 0 || (roles & ROLE_COUNTED) == 0 ||
        comparison->cells.items[cell].state != CELL_RIGHT) {
        return true;
    }
    if (!cell_walk_fetch(&scan->walk, &record, &event, error)) {
        return false;
    }
    traits_list(
        &scan->explainer->traits,
        &(struct trait_source){comparison->metric, &record, &event, scan->repeats_time, .only_known = true},
        traits);
    for (size_t i = 0; traits[i] != INTERNER_ABSENT; i++) {
        scan->suspects_left -= scan->suspects[traits[i]];
        scan->suspects[traits[i]] = false;
    }
    return true;
}

bool records_clear_counted_traits(struct explainer *explainer, bool *suspects, struct error *error)
{
    struct record_scan scan = {explainer, clear_traits, .uses_traits = true};
    scan.suspects = suspects;
    for (uint32_t trait = 0; trait < interner_count(&explainer->traits.texts); trait++) {
        /* A range has been held against the counted events already. */
        scan.suspects_left += suspects[trait] && trait_class_of(&explainer->traits, trait) != TRAIT_RANGE;
    }
    return scan.suspects_left == 0 || walk_cells(&scan, error);
}
