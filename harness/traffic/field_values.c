#include "traffic/field_values.h"

#include "events/event_encoder.h"
#include "events/lookup.h"

/* How many values a field gets when its contract does not say. */
enum {
    FIRST_GROUP_VALUES = 12,
    OTHER_GROUP_VALUES = 3,
    FREE_VALUES = 500,
    UNLISTED_VALUES = 2,
    RANKS = 3
};

/* Wide enough that two different sets of events seldom have one sum. */
enum {
    AMOUNT_WIDTH = 5000,
    CENTS_SCALE = 2
};

/* What the contract's filters say about the field. */
struct filter_facts {
    LIST(struct literal) mentioned;
    bool listed;                 /* some filter takes only certain values */
    struct literal_list allowed; /* by the filters that must pass */
    struct literal least, most;
    bool absent;
};

static void read_filter(struct filter_facts *filters, const struct filter *filter, int field, bool must_pass)
{
    for (size_t i = 0; i < filter->count; i++) {
        const struct condition *condition = &filter->items[i];
        if (condition->field != field) {
            continue;
        }
        for (size_t j = 0; j < condition->any_of.count; j++) {
            LIST_PUSH(filters->mentioned, condition->any_of.items[j]);
        }
        for (size_t j = 0; j < condition->none_of.count; j++) {
            LIST_PUSH(filters->mentioned, condition->none_of.items[j]);
        }
        filters->listed |= condition->any_of.count > 0;
        if (must_pass) {
            filters->allowed = condition->any_of.count > 0 ? condition->any_of : filters->allowed;
            filters->least = condition->least.text.data != NULL ? condition->least : filters->least;
            filters->most = condition->most.text.data != NULL ? condition->most : filters->most;
            filters->absent |= condition->tests_existence && !condition->exists;
        }
    }
}

static struct filter_facts read_filters(const struct field_values_request *request)
{
    const struct contract *contract = request->contract;
    struct filter_facts filters = {.least.number = DECIMAL_NULL, .most.number = DECIMAL_NULL};
    read_filter(&filters, &request->input->where, request->field, true);
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        if (!metric_reads(metric, request->input)) {
            continue;
        }
        read_filter(&filters, &metric->where, request->field,
                    metric == request->target || contract->metric_count == 1);
        for (size_t j = 0; j < metric->measure_count; j++) {
            read_filter(&filters, &metric->measures[j].where, request->field, false);
        }
    }
    return filters;
}

static struct value value_of(const struct field *field, const struct literal *literal, struct arena *arena)
{
    bool untyped = field->type == FIELD_ANY && !literal->quoted;
    struct value value = {VALUE_STRING, literal->text};
    struct buffer text = {0};
    int64_t time_ms = 0;
    if (literal->text.data == NULL) {
        value = (struct value){VALUE_NULL, span_of("null")};
    } else if (field->type == FIELD_TIMESTAMP &&
               (timestamp_parse(&field->format, literal->text, &time_ms) ||
                timestamp_parse(&(struct time_format){0}, literal->text, &time_ms))) {
        value = event_time_value(field, time_ms, &text);
    } else if ((untyped || field_is_numeric(field)) && !decimal_is_null(literal->number)) {
        decimal_write(&text, literal->number);
        value = (struct value){VALUE_NUMBER, buffer_span(&text)};
    } else if ((untyped || field->type == FIELD_BOOLEAN) &&
               (span_is(literal->text, "true") || span_is(literal->text, "false"))) {
        value.kind = VALUE_BOOLEAN;
    }
    value.text = arena_span(arena, value.text);
    buffer_free(&text);
    return value;
}

static void choose_among(struct field_values *values, const struct literal *literals, size_t count,
                         struct arena *arena)
{
    struct value *choices = arena_new(arena, count, sizeof *choices);
    struct interner seen = {0};
    values->kind = FIELD_VALUES_CHOICES;
    values->choices = choices;
    values->size = values->spare = 0;
    for (size_t i = 0; i < count; i++) {
        struct value value = value_of(values->field, &literals[i], arena);
        if (interner_add(&seen, value.text) == values->size) {
            choices[values->size++] = value;
        }
    }
    interner_free(&seen);
}

static bool choose_lookup_keys(struct field_values *values, const struct field_values_request *request,
                               struct arena *arena, struct error *error)
{
    const struct input *input = request->input;
    for (size_t i = 0; i < input->lookup_count && values->size == 0; i++) {
        struct lookup_table *table = NULL;
        if (input->lookups[i].on != request->field) {
            continue;
        }
        if (!lookup_table_load(&table, input, &input->lookups[i], error)) {
            return false;
        }
        size_t count = lookup_table_count(table);
        struct literal *keys = memory_new(count, sizeof *keys);
        for (size_t row = 0; row < count; row++) {
            keys[row] = (struct literal){lookup_table_key(table, row), DECIMAL_NULL, .quoted = true};
            (void)decimal_parse(keys[row].text, &keys[row].number);
        }
        choose_among(values, keys, count, arena);
        free(keys);
        lookup_table_free(table);
    }
    return true;
}

int field_values_group_position(const struct contract *contract, const struct input *input, int field)
{
    int position = -1;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct field_list *group_by = &contract->metrics[i].group_by;
        for (int j = 0; metric_reads(&contract->metrics[i], input) && j < (int)group_by->count; j++) {
            position = group_by->items[j] == field && (position < 0 || j < position) ? j : position;
        }
    }
    return position;
}

/* 0 if any number of values will do. */
static uint64_t wanted_size(const struct field_values_request *request)
{
    const struct contract *contract = request->contract;
    const struct field *field = &request->input->fields[request->field];
    int position = field_values_group_position(contract, request->input, request->field);
    if (field->distinct > 0) {
        return (uint64_t)field->distinct;
    }
    uint64_t size = position == 0 ? FIRST_GROUP_VALUES : position > 0 ? OTHER_GROUP_VALUES : 0;
    if (request->input->dedup.keep == KEEP_HIGHEST && request->input->dedup.rank == request->field) {
        size = RANKS;
    }
    return GREATER(size, request->least_size);
}

/* The bound in units of this scale, rounded inward. False if there is none, or it has too many digits. */
static bool bound_units(struct decimal bound, int scale, int direction, int128 *units)
{
    struct decimal rounded;
    if (decimal_is_null(bound)) {
        return false;
    }
    bound.units *= direction;
    if (!decimal_divide(bound, 1, scale, ROUND_DOWN, &rounded)) {
        return false;
    }
    *units = rounded.units * direction;
    return true;
}

static void build_range(struct field_values *values, const struct field_values_request *request,
                        const struct filter_facts *filters)
{
    const struct field *field = values->field;
    bool narrows = request->target != NULL;
    struct decimal least = field->least;
    struct decimal most = field->most;
    if (!decimal_is_null(filters->least.number) &&
        (decimal_is_null(least) || (narrows && decimal_compare(filters->least.number, least) > 0))) {
        least = filters->least.number;
    }
    if (!decimal_is_null(filters->most.number) &&
        (decimal_is_null(most) || (narrows && decimal_compare(filters->most.number, most) < 0))) {
        most = filters->most.number;
    }
    int scale = field->type == FIELD_INTEGER ? 0 : GREATER(CENTS_SCALE, GREATER(least.scale, most.scale));
    scale = field->places >= 0 ? LESSER(scale, (int)field->places) : scale;
    uint64_t size = wanted_size(request);
    int128 one = 1;
    int128 low = 0;
    int128 high = 0;
    (void)bound_units(decimal_of(1), scale, 1, &one);
    int128 width =
        size > 0 ? (int128)(size - 1) * LESSER(one, INT64_MAX) : AMOUNT_WIDTH * LESSER(one, INT64_MAX);
    bool has_low = bound_units(least, scale, -1, &low);
    bool has_high = bound_units(most, scale, 1, &high);
    if (!has_low) {
        low = !has_high || high > one ? one : high - width;
    }
    if (has_high && (!has_low || high >= low)) {
        width = (int128)LESSER((uint128)high - (uint128)low, INT64_MAX);
    }
    values->kind = FIELD_VALUES_RANGE;
    values->least = (struct decimal){low, scale};
    values->size = size > 0 && size <= width ? size : (uint64_t)width + 1;
    values->stride = values->size > 1 ? width / (values->size - 1) : 0;
    values->is_bounded = has_high;
    if (values->stride > 0) {
        values->spare = has_high ? (values->size - 1) * (uint64_t)(values->stride - 1) : UINT32_MAX;
    }
}

static int count_digits(uint64_t number)
{
    int digits = 0;
    for (; number > 0; number /= 10) {
        digits++;
    }
    return digits;
}

static void build_names(struct field_values *values, uint64_t size)
{
    const char *path = values->field->path;
    const char *dot = strrchr(path, '.');
    values->kind = FIELD_VALUES_NAMES;
    values->size = size > 0 ? size : FREE_VALUES;
    values->spare = UINT32_MAX;
    values->prefix = span_of(dot != NULL ? dot + 1 : path + (path[0] == '@'));
    values->prefix.length = strcspn(values->prefix.data, "[");
    values->digits = count_digits(values->size);
}

/* The values that filters name, and some that they do not, so that each filter has work to do. */
static void mix_with_mentioned(struct field_values *values, struct filter_facts *filters, struct arena *arena)
{
    struct buffer text = {0};
    uint64_t count = LESSER(values->size, filters->listed ? UNLISTED_VALUES : FIRST_GROUP_VALUES);
    for (uint64_t i = 0; i < count; i++) {
        struct literal literal = {
            arena_span(arena, field_values_value(values, values->size - 1 - i, 0, &text).text), DECIMAL_NULL};
        (void)decimal_parse(literal.text, &literal.number);
        LIST_PUSH(filters->mentioned, literal);
    }
    buffer_free(&text);
    choose_among(values, filters->mentioned.items, filters->mentioned.count, arena);
}

static void build_by_type(struct field_values *values, const struct field_values_request *request,
                          struct filter_facts *filters, struct arena *arena)
{
    const struct field *field = values->field;
    const struct literal *bound = filters->least.text.data != NULL ? &filters->least : &filters->most;
    if (field->type == FIELD_BOOLEAN) {
        const struct literal both[] = {{span_of("true"), DECIMAL_NULL}, {span_of("false"), DECIMAL_NULL}};
        choose_among(values, both, COUNT_OF(both), arena);
    } else if (field->type == FIELD_TIMESTAMP) {
        values->kind = FIELD_VALUES_TIME;
        values->size = 1;
        values->first_ms =
            decimal_is_null(filters->least.number) ? TIME_FIRST_MS : (int64_t)filters->least.number.units;
        values->last_ms =
            decimal_is_null(filters->most.number) ? TIME_LAST_MS : (int64_t)filters->most.number.units;
    } else if (field_is_numeric(field) ||
               (field->type == FIELD_ANY && !bound->quoted && !decimal_is_null(bound->number))) {
        build_range(values, request, filters);
        if (filters->listed && !field_values_has_hints(field)) {
            mix_with_mentioned(values, filters, arena);
        }
    } else if (bound->text.data != NULL) {
        choose_among(values, bound, 1, arena);
    } else {
        build_names(values, wanted_size(request));
        if (filters->listed || (filters->mentioned.count > 0 && field->distinct == 0)) {
            mix_with_mentioned(values, filters, arena);
        }
    }
}

bool field_values_build(struct field_values *values, const struct field_values_request *request,
                        struct arena *arena, struct error *error)
{
    const struct input *input = request->input;
    const struct field *field = &input->fields[request->field];
    struct filter_facts filters = read_filters(request);
    bool ok = true;
    *values = (struct field_values){.field = field};
    if (request->target != NULL && filters.absent) {
        choose_among(values, &(struct literal){.number = DECIMAL_NULL}, 1, arena);
    } else if (request->target != NULL && filters.allowed.count > 0) {
        choose_among(values, filters.allowed.items, filters.allowed.count, arena);
    } else if (field->values.count > 0) {
        choose_among(values, field->values.items, field->values.count, arena);
    } else if (request->field == input->schema) {
        choose_among(values, input->accepted_schemas.items, input->accepted_schemas.count, arena);
    } else {
        ok = choose_lookup_keys(values, request, arena, error);
    }
    if (ok && values->size == 0) {
        build_by_type(values, request, &filters, arena);
    }
    free(filters.mentioned.items);
    return ok;
}

/* A range's spare values follow it, or if it has a greatest value, lie between the others. */
static int128 range_units(const struct field_values *values, uint64_t index)
{
    if (index < values->size || !values->is_bounded) {
        return values->least.units + index * values->stride;
    }
    uint64_t spare = index - values->size;
    uint64_t gaps = values->size - 1;
    return values->least.units + spare % gaps * values->stride + 1 + spare / gaps;
}

struct value field_values_value(const struct field_values *values, uint64_t index, int64_t time_ms,
                                struct buffer *text)
{
    text->length = 0;
    switch (values->kind) {
    case FIELD_VALUES_CHOICES:
        return values->choices[index];
    case FIELD_VALUES_TIME:
        return event_time_value(values->field, LESSER(GREATER(time_ms, values->first_ms), values->last_ms),
                                text);
    case FIELD_VALUES_RANGE:
        decimal_write(text, (struct decimal){range_units(values, index), values->least.scale});
        return (struct value){VALUE_NUMBER, buffer_span(text)};
    default:
        break;
    }
    buffer_add(text, values->prefix);
    buffer_add_char(text, '-');
    index++;
    int width = index <= values->size ? values->digits : count_digits(index);
    char *digits = buffer_reserve(text, (size_t)width);
    for (int i = width - 1; i >= 0; i--, index /= 10) {
        digits[i] = (char)('0' + index % 10);
    }
    text->length += (size_t)width;
    return (struct value){VALUE_STRING, buffer_span(text)};
}

uint64_t field_values_unused_index(const struct field_values *values, uint64_t number)
{
    /* Keys are taken from the first of the spare values, and the last would not fit in 32 bits. */
    uint64_t reach = LESSER(values->spare, 200000);
    return values->size + reach - 1 - number % ((reach + 1) / 2);
}

bool field_values_has_hints(const struct field *field)
{
    return field->values.count > 0 || field->distinct > 0 || !decimal_is_null(field->least) ||
           !decimal_is_null(field->most);
}
