#include "explain/rows/event_links.h"

#include "base/random.h"
#include "compare/late_on_purpose.h"
#include "recompute/watermark_bound.h"

enum {
    FINGERPRINT_PLACES = 9,
    /* A column is linked to a field that has this many percent of its values, among the first rows. */
    LINK_PERCENT = 80,
    ROWS_SAMPLED = 256
};

static uint64_t fingerprint_number(struct decimal number)
{
    struct decimal scaled;
    return decimal_divide(number, 1, FINGERPRINT_PLACES, ROUND_HALF_AWAY, &scaled) ? (uint64_t)scaled.units
                                                                                   : (uint64_t)number.units;
}

uint64_t event_links_fingerprint(struct span text)
{
    struct decimal number;
    return text.data == NULL                            ? 0
           : decimal_parse(text, &number) == DECIMAL_OK ? fingerprint_number(number)
                                                        : span_hash(text);
}

struct event_survey {
    struct event_links *links;
    struct watermark watermark;
    struct interner lanes;
    struct side_topic late, dead_letters;
    struct late_on_purpose purpose;
};

/* Kafka Streams keeps one time for the partitions of a number, whatever their topic. */
static int32_t find_lane(struct event_survey *survey, const struct arrived_event *arrival)
{
    int64_t place = (int64_t)(survey->watermark.pipeline->scope == SCOPE_PARTITION ? 0 : arrival->input)
                        << 32 |
                    arrival->partition;
    return (int32_t)interner_add(&survey->lanes, INTERNER_KEY(place));
}

/* Rows with no time never close, so unless the contract speaks of lateness, no event is too late for them. */
static int64_t query_lateness_limit_ms(const struct metric *metric)
{
    const struct lateness *lateness = &metric->lateness;
    bool is_stated = lateness->allowed_ms > 0 || lateness->policy != LATENESS_DROP ||
                     lateness->max_dropped.value.units != 0;
    return metric->query->time != NULL || is_stated ? lateness_limit_ms(lateness) : INT64_MAX;
}

bool event_links_came_after(const struct event_links *links, int64_t ordinal, int64_t row_time_ms)
{
    const struct comparison *comparison = links->rows->comparison;
    return watermark_has_passed(comparison->analysis->pipeline, links->watermarks_ms[ordinal], row_time_ms,
                                query_lateness_limit_ms(comparison->metric));
}

static unsigned mark_lateness(struct event_survey *survey, int64_t ordinal,
                              const struct arrived_event *arrival)
{
    struct ledger_entry entry = {.ordinal = ordinal,
                                 .class = arrival->class,
                                 .dedup_role = arrival->dedup_role,
                                 .aborted = arrival->aborted,
                                 .passes = arrival->passes,
                                 .marks = arrival->marks,
                                 .partition = find_lane(survey, arrival),
                                 .time_ms = arrival->time_ms};
    int64_t met_ms = watermark_before(&survey->watermark, &entry).greatest_ms;
    bool is_on_purpose = late_on_purpose_holds(
        &survey->purpose, &(struct arrival){arrival->marks, arrival->faults, arrival->time_ms,
                                            watermark_partition_ms(&survey->watermark, &entry), met_ms});
    late_on_purpose_note(&survey->purpose, arrival->faults, arrival->time_ms);
    watermark_advance(&survey->watermark, &entry);
    const struct row_comparison *rows = survey->links->rows;
    survey->links->watermarks_ms[ordinal] = met_ms;
    if ((rows->unordered >> arrival->input & 1) != 0) {
        return 0;
    }
    return (rows->held.end_ms != TIME_NONE && met_ms > rows->held.end_ms + DAY_MS && !is_on_purpose
                ? EVENT_BEHIND_WRONG_CLOCK
                : 0U) |
           (met_ms > arrival->time_ms ? EVENT_BEHIND : 0U) |
           (met_ms > arrival->time_ms && event_links_came_after(survey->links, ordinal, arrival->time_ms)
                ? EVENT_DROPPABLE
                : 0U) |
           (is_on_purpose ? EVENT_ON_PURPOSE : 0U);
}

static bool add_event(void *context, int64_t ordinal, const struct record *record, const struct event *event,
                      struct error *error)
{
    (void)error;
    struct event_survey *survey = context;
    struct event_links *links = survey->links;
    uint64_t *values = &links->values[(size_t)ordinal * links->width];
    for (size_t i = 0; i < event->input->field_count; i++) {
        values[i] = !decimal_is_null(event->numbers[i]) ? fingerprint_number(event->numbers[i])
                    : value_is_null(&event->values[i])  ? 0
                                                        : event_links_fingerprint(event->values[i].text);
    }
    unsigned marks = mark_lateness(survey, ordinal, &links->rows->arrivals->items[ordinal]);
    bool is_named = (marks & EVENT_BEHIND) != 0 && survey->late.watched &&
                    side_topic_take(&survey->late, side_topic_find(&survey->late, record, event), ordinal);
    bool is_dead_letter = links->rows->arrivals->items[ordinal].counts && survey->dead_letters.records > 0 &&
                          side_topic_take(&survey->dead_letters,
                                          side_topic_find(&survey->dead_letters, record, event), ordinal);
    links->marks[ordinal] = (uint16_t)(marks | (is_named ? EVENT_ON_LATE_TOPIC : 0U) |
                                       (is_dead_letter ? EVENT_DEAD_LETTERED : 0U));
    links->offsets[ordinal] = record->offset;
    return true;
}

static void mark_by_ids(struct event_links *links, const struct input *input)
{
    const struct arrivals *arrivals = links->rows->arrivals;
    struct interner counted = {0};
    struct interner updated = {0};
    LIST(int64_t) first_versions = {0}; /* by the number of an updated ID; -1 after a delete */
    for (int64_t i = 0; input->id != FIELD_NONE && i < arrivals->count; i++) {
        const struct arrived_event *arrival = &arrivals->items[i];
        if (!arrival_is_of(arrival, 1U << input->index)) {
            continue;
        }
        uint64_t id = event_links_values(links, i)[input->id];
        if (arrival->counts) {
            uint64_t copy = random_mix(id) + (uint64_t)arrival->time_ms;
            size_t known = interner_count(&counted);
            links->marks[i] |= interner_add(&counted, INTERNER_KEY(copy)) < known ? EVENT_REPEATS : 0;
        } else if (arrival->dedup_role == DEDUP_SUPERSEDED || arrival->dedup_role == DEDUP_DELETED) {
            uint32_t number = interner_add(&updated, INTERNER_KEY(id));
            if (number >= first_versions.count) {
                LIST_PUSH(first_versions, -1);
            }
            int64_t *first = &first_versions.items[number];
            *first = arrival->dedup_role == DEDUP_DELETED ? -1 : *first < 0 ? i : *first;
        }
    }
    for (size_t i = 0; i < first_versions.count; i++) {
        if (first_versions.items[i] >= 0) {
            links->marks[first_versions.items[i]] |= EVENT_FIRST_VERSION;
        }
    }
    interner_free(&counted);
    interner_free(&updated);
    free(first_versions.items);
}

void event_links_read_row(const struct event_links *links, uint32_t key, const struct table_row *row,
                          uint64_t *values)
{
    const struct columns *columns = &links->rows->truth->columns;
    struct unpacker in = unpacker_of(interner_key(&columns->keys, key));
    for (size_t i = 0; i < columns->metric.group_by.count + columns->query.value_count; i++) {
        in = i == columns->metric.group_by.count ? unpacker_of(row->values) : in;
        values[i] = event_links_fingerprint(unpack_span(&in));
    }
}

static bool has_most_values(const struct event_links *links, size_t input, struct link link)
{
    const struct row_comparison *rows = links->rows;
    const struct row_table *expected = &rows->truth->expected;
    struct interner wanted = {0};
    for (uint32_t key = 0; key < expected->firsts.count && key < ROWS_SAMPLED; key++) {
        const struct table_row *row = row_table_first(expected, key);
        uint64_t value =
            row != NULL ? event_links_fingerprint(row_table_column(expected->columns, key, row, link.column))
                        : 0;
        if (value != 0) {
            (void)interner_add(&wanted, INTERNER_KEY(value));
        }
    }
    bool is_found[ROWS_SAMPLED] = {0};
    size_t found = 0;
    for (int64_t i = 0; i < rows->arrivals->count && found < interner_count(&wanted); i++) {
        uint32_t number = arrival_is_of(&rows->arrivals->items[i], 1U << input)
                              ? interner_find(&wanted, INTERNER_KEY(event_links_values(links, i)[link.field]))
                              : INTERNER_ABSENT;
        if (number != INTERNER_ABSENT && !is_found[number]) {
            is_found[number] = true;
            found++;
        }
    }
    bool has_most = found > 0 && found * 100 >= interner_count(&wanted) * LINK_PERCENT;
    interner_free(&wanted);
    return has_most;
}

static const char *last_name(const char *path)
{
    return strrchr(path, '.') != NULL ? strrchr(path, '.') + 1 : path;
}

/* Small numbers match by chance, so a column of numbers must have the field's name. Only an ID links a column
 * outside the key: an event goes into a row's greatest price without having it. */
static bool may_link(const struct columns *columns, const struct input *input, struct link link)
{
    const struct field *column = &columns->input.fields[link.column];
    const struct field *field = &input->fields[link.field];
    bool has_its_name = span_is_folded(span_of(last_name(column->path)), last_name(field->path));
    return column->type != FIELD_TIMESTAMP && field->type != FIELD_TIMESTAMP &&
           (has_its_name || !field_is_numeric(column)) &&
           ((int)link.field == input->id || link.column < columns->metric.group_by.count);
}

bool event_links_contradict(const struct event_links *links, int64_t ordinal, uint32_t key)
{
    const struct columns *columns = &links->rows->truth->columns;
    const struct arrivals *arrivals = links->rows->arrivals;
    const struct input *input = &arrivals->contract->inputs[arrivals->items[ordinal].input];
    struct unpacker in = unpacker_of(interner_key(&columns->keys, key));
    bool differs = false;
    for (size_t column = 0; column < columns->metric.group_by.count; column++) {
        uint64_t value = event_links_fingerprint(unpack_span(&in));
        for (size_t field = 0; field < input->field_count; field++) {
            differs |= input->fields[field].type != FIELD_TIMESTAMP &&
                       value != event_links_values(links, ordinal)[field] &&
                       span_is_folded(span_of(columns->input.fields[column].path), input->fields[field].path);
        }
    }
    return differs;
}

static void link_input(struct event_links *links, const struct input *input)
{
    const struct columns *columns = &links->rows->truth->columns;
    struct input_links *own = &links->inputs[input->index];
    for (size_t column = 0; column < columns->metric.group_by.count + columns->query.value_count; column++) {
        for (size_t field = 0; field < input->field_count; field++) {
            struct link link = {field, column};
            if (!may_link(columns, input, link) || !has_most_values(links, input->index, link)) {
                continue;
            }
            own->is_by_id = (int)field == input->id;
            own->items.count = own->is_by_id ? 0 : own->items.count;
            LIST_PUSH(own->items, link);
            if (own->is_by_id) {
                return;
            }
            break;
        }
    }
}

static uint64_t sign(const struct input_links *own, const uint64_t *values, bool of_row)
{
    uint64_t signature = 1;
    for (size_t i = 0; i < own->items.count; i++) {
        signature =
            random_mix(signature + values[of_row ? own->items.items[i].column : own->items.items[i].field]);
    }
    return signature | 1;
}

uint64_t event_links_row_signature(const struct event_links *links, size_t input, const uint64_t *values)
{
    return sign(&links->inputs[input], values, true);
}

static void mark_after_next_row(struct event_links *links)
{
    const struct row_comparison *rows = links->rows;
    LIST(int64_t) times_ms = {0};
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        if (rows->times[key] != TIME_NONE && row_table_first(&rows->truth->expected, key) != NULL) {
            LIST_PUSH(times_ms, rows->times[key]);
        }
    }
    LIST_SORT(times_ms, memory_order_int64);
    for (int64_t i = 0; i < rows->arrivals->count; i++) {
        size_t next = (links->marks[i] & EVENT_DROPPABLE) != 0 ? 0 : times_ms.count;
        for (size_t end = times_ms.count; next < end;) {
            size_t middle = next + (end - next) / 2;
            if (times_ms.items[middle] > rows->arrivals->items[i].time_ms) {
                end = middle;
            } else {
                next = middle + 1;
            }
        }
        if (next < times_ms.count && event_links_came_after(links, i, times_ms.items[next])) {
            links->marks[i] |= EVENT_AFTER_NEXT_ROW;
        }
    }
    free(times_ms.items);
}

bool event_links_find(struct event_links *links, const struct row_comparison *rows, struct error *error)
{
    const struct analysis *analysis = rows->comparison->analysis;
    const struct columns *columns = &rows->truth->columns;
    size_t count = (size_t)rows->arrivals->count;
    *links = (struct event_links){rows, .time_column = FIELD_NONE};
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        links->width = GREATER(links->width, analysis->contract->inputs[i].field_count);
    }
    links->values = memory_new(count * links->width, sizeof *links->values);
    links->signatures = memory_new(count, sizeof *links->signatures);
    links->offsets = memory_new(count, sizeof *links->offsets);
    links->watermarks_ms = memory_new(count, sizeof *links->watermarks_ms);
    links->marks = memory_new(count, sizeof *links->marks);
    /* Which key an engine keeps time by is not known here, and the greatest time of all bounds that of any
     * key. */
    struct pipeline pipeline = *analysis->pipeline;
    pipeline.scope =
        pipeline.scope == SCOPE_KEY || pipeline_keys_by_group(&pipeline) ? SCOPE_MAX : pipeline.scope;
    struct event_survey survey = {links,
                                  {&pipeline},
                                  .late = side_topic_borrow(&analysis->late),
                                  .dead_letters = side_topic_borrow(&analysis->dead_letters),
                                  .purpose =
                                      late_on_purpose_begin(analysis->facts, rows->comparison->metric)};
    bool ok = arrivals_walk(rows->arrivals, rows->truth->inputs_read, add_event, &survey, error);
    watermark_release(&survey.watermark);
    interner_free(&survey.lanes);
    side_topic_free(&survey.late);
    side_topic_free(&survey.dead_letters);
    mark_after_next_row(links);
    for (size_t i = 0; ok && i < analysis->contract->input_count; i++) {
        if ((rows->truth->inputs_read >> i & 1) != 0) {
            link_input(links, &analysis->contract->inputs[i]);
            mark_by_ids(links, &analysis->contract->inputs[i]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        links->signatures[i] = sign(&links->inputs[rows->arrivals->items[i].input],
                                    event_links_values(links, (int64_t)i), false);
    }
    /* A time outside the key, such as that of the last event, does not tell rows apart. */
    for (size_t i = columns->metric.group_by.count; i-- > 0;) {
        links->time_column = columns->input.fields[i].type == FIELD_TIMESTAMP ? (int)i : links->time_column;
    }
    return ok;
}

void event_links_release(struct event_links *links)
{
    free(links->values);
    free(links->signatures);
    free(links->offsets);
    free(links->watermarks_ms);
    free(links->marks);
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        free(links->inputs[i].items.items);
    }
}

static int by_signature_and_time(const void *left, const void *right)
{
    const struct signed_row *a = left;
    const struct signed_row *b = right;
    return a->signature != b->signature ? ORDER(a->signature, b->signature) : ORDER(a->time_ms, b->time_ms);
}

static bool uses_time(const struct event_links *links, size_t input)
{
    return links->time_column != FIELD_NONE && !links->inputs[input].is_by_id;
}

void row_lookup_build(struct row_lookup *lookup, const struct event_links *links, size_t input,
                      const struct row_table *answer)
{
    const struct row_table *tables[] = {answer, &links->rows->published};
    uint64_t values[FIELDS_MAX];
    lookup->count = 0;
    for (size_t side = 0; side < COUNT_OF(tables); side++) {
        for (uint32_t key = 0; key < tables[side]->firsts.count; key++) {
            for (const struct table_row *row = row_table_first(tables[side], key); row != NULL;
                 row = row_table_next(tables[side], row)) {
                struct signed_row added = {.key = key, .is_published = side == 1};
                event_links_read_row(links, key, row, values);
                added.signature = event_links_row_signature(links, input, values);
                struct span time = uses_time(links, input) ? row_table_column(answer->columns, key, row,
                                                                              (size_t)links->time_column)
                                                           : (struct span){0};
                if (time.data == NULL || !timestamp_parse(&(struct time_format){0}, time, &added.time_ms)) {
                    added.time_ms = 0;
                }
                LIST_PUSH(*lookup, added);
            }
        }
    }
    LIST_SORT(*lookup, by_signature_and_time);
}

/* The first row that is not before this signature and time. */
static size_t find_first(const struct row_lookup *lookup, uint64_t signature, int64_t time_ms)
{
    struct signed_row wanted = {signature, time_ms};
    size_t low = 0;
    for (size_t high = lookup->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_signature_and_time(&lookup->items[middle], &wanted) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

size_t row_lookup_find(const struct row_lookup *lookup, const struct event_links *links, int64_t ordinal,
                       const struct signed_row **first)
{
    const struct arrived_event *arrival = &links->rows->arrivals->items[ordinal];
    uint64_t signature = links->signatures[ordinal];
    size_t begin = find_first(lookup, signature, TIME_NONE);
    size_t end = find_first(lookup, signature, INT64_MAX);
    if (uses_time(links, arrival->input) && begin < end) {
        size_t after = find_first(lookup, signature, arrival->time_ms + 1);
        end = after < end ? find_first(lookup, signature, lookup->items[after].time_ms + 1) : end;
        begin = after > begin ? find_first(lookup, signature, lookup->items[after - 1].time_ms) : begin;
    }
    *first = begin < end ? &lookup->items[begin] : NULL;
    return end - begin;
}
