#include "truth/columns.h"

#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "recompute/cell_key.h"
#include "recompute/measure.h"
#include "wire/json/scan.h"
#include "wire/json/write.h"

struct found_column {
    struct field field;
    struct column_rule rule;
    bool is_key;
    size_t key_place; /* the first name in `key` that stands for it */
};

struct column_finder {
    const struct query *query;
    const struct leaves *leaves;
    LIST(struct found_column) found;
};

static bool lists_name(struct text_list names, const char *name)
{
    for (size_t i = 0; i < names.count; i++) {
        if (span_is_folded(span_of(names.items[i]), name)) {
            return true;
        }
    }
    return false;
}

/* `select *` has the columns that we add to each table, which no pipeline is expected to publish. */
static bool is_left_out(const struct query *query, const char *name)
{
    const char *added[] = {"_partition", "_offset", "_timestamp", "_arrival"};
    bool is_named = lists_name(query->key, name) || span_is_folded(span_of(query->time), name);
    return !is_named &&
           (lists_name((struct text_list){added, COUNT_OF(added)}, name) || lists_name(query->ignored, name));
}

static void find_columns(struct column_finder *finder, const struct field_node *parent)
{
    for (const struct field_node *node = parent->first; node != NULL; node = node->next) {
        const struct leaf *leaf = &finder->leaves->items[node->field];
        if (is_left_out(finder->query, node->path)) {
            continue;
        }
        if (node->first != NULL && !node->is_list) {
            find_columns(finder, node);
            continue;
        }
        /* The last digits of a sum in floating point depend on the order of its terms. */
        struct amount rounding = {{leaf->float_digits > 0 && !node->is_list, leaf->float_digits}, true};
        LIST_PUSH(finder->found,
                  (struct found_column){{node->path, node->is_list ? FIELD_ANY : leaf->type, .lookup = -1,
                                         .format.style = TIME_AUTO},
                                        {node->is_list ? node : NULL, rounding, rounding.value.units != 0,
                                         node->is_list ? TIME_PART_NONE : leaf->time_part}});
    }
}

static struct found_column *find_named(struct column_finder *finder, const char *name)
{
    for (size_t i = 0; i < finder->found.count; i++) {
        if (span_is_folded(span_of(name), finder->found.items[i].field.path)) {
            return &finder->found.items[i];
        }
    }
    return NULL;
}

static bool refuse_name(const struct column_finder *finder, const char *key, const char *name,
                        struct error *error)
{
    struct buffer all = {0};
    for (size_t i = 0; i < finder->found.count; i++) {
        buffer_separate(&all, ", ");
        text_add_printable(&all, span_of(finder->found.items[i].field.path));
    }
    error_write(error, ERROR_INPUT, "`%s` names %s, which is not one of the columns: %s", key, name,
                buffer_text(&all));
    buffer_free(&all);
    return false;
}

/* A struct stands for all its members. False if the name is of no column. */
static bool mark_key(struct column_finder *finder, size_t place)
{
    const char *name = finder->query->key.items[place];
    size_t length = strlen(name);
    bool is_found = false;
    for (struct found_column *column = finder->found.items;
         column < finder->found.items + finder->found.count; column++) {
        const char *path = column->field.path;
        if (strncasecmp(path, name, length) == 0 && (path[length] == '\0' || path[length] == '.')) {
            column->key_place = column->is_key ? column->key_place : place;
            column->is_key = is_found = true;
        }
    }
    return is_found;
}

static bool apply_keys(struct column_finder *finder, struct error *error)
{
    const struct query *query = finder->query;
    for (size_t i = 0; i < query->key.count; i++) {
        if (!mark_key(finder, i)) {
            return refuse_name(finder, "key", query->key.items[i], error);
        }
    }
    for (size_t i = 0; i < query->tolerance_count; i++) {
        struct found_column *column = find_named(finder, query->tolerances[i].column);
        if (column == NULL) {
            return refuse_name(finder, "tolerance", query->tolerances[i].column, error);
        }
        if (column->is_key || !field_is_numeric(&column->field)) {
            return error_set(error, "%s can have no tolerance, since it is %s", column->field.path,
                             column->is_key ? "in the key" : "not a number");
        }
        column->rule.tolerance = query->tolerances[i].amount;
    }
    for (size_t i = 0; query->key.count == 0 && i < finder->found.count; i++) {
        struct found_column *column = &finder->found.items[i];
        column->is_key =
            column->rule.tolerance.value.units == 0 && strcmp(column->field.path, COLUMN_OF_TIME) != 0;
    }
    return true;
}

static void add_column(struct columns *columns, const struct found_column *column)
{
    columns->rules[columns->input.field_count] = column->rule;
    columns->input.fields[columns->input.field_count++] = column->field;
    columns->has_lists |= column->rule.list != NULL;
}

static bool arrange(struct columns *columns, struct column_finder *finder, struct arena *arena,
                    struct error *error)
{
    const struct query *query = finder->query;
    size_t count = finder->found.count;
    columns->input.fields = arena_new(arena, count, sizeof *columns->input.fields);
    columns->rules = arena_new(arena, count, sizeof *columns->rules);
    for (size_t place = 0; place < GREATER(query->key.count, 1); place++) {
        for (size_t i = 0; i < count; i++) {
            if (finder->found.items[i].is_key && finder->found.items[i].key_place == place) {
                add_column(columns, &finder->found.items[i]);
            }
        }
    }
    struct field_list *key = &columns->metric.group_by;
    *key = (struct field_list){arena_new(arena, count, sizeof *key->items), columns->input.field_count};
    bool is_expression = find_named(finder, COLUMN_OF_TIME) != NULL;
    for (size_t i = 0; i < count; i++) {
        key->items[i] = (int)i;
        if (!finder->found.items[i].is_key) {
            add_column(columns, &finder->found.items[i]);
        }
    }
    columns->query.value_count = count - key->count - is_expression;
    for (int i = 0; query->time != NULL && i < (int)count; i++) {
        if (span_is_folded(span_of(is_expression ? COLUMN_OF_TIME : query->time),
                           columns->input.fields[i].path)) {
            columns->time = i;
            enum field_type type = columns->input.fields[i].type;
            return type == FIELD_TIMESTAMP || type == FIELD_INTEGER ||
                   error_set(error, "`time` must give a timestamp or epoch milliseconds, and %s does not",
                             query->time);
        }
    }
    return query->time == NULL || refuse_name(finder, "time", query->time, error);
}

bool columns_resolve(struct columns *columns, const struct metric *metric, const struct leaves *leaves,
                     struct arena *arena, struct error *error)
{
    *columns = (struct columns){*metric, .query = *metric->query, .time = FIELD_NONE,
                                .is_keyed = metric->query->key.count > 0};
    columns->input = (struct input){metric->input->name, metric->input->index, .prefix = "",
                                    .wire.cache = metric->input->wire.cache};
    columns->metric.input = columns->query.columns = &columns->input;
    columns->metric.query = &columns->query;
    columns->query.values = &columns->values;
    struct input *all = &columns->leaf_input;
    *all = (struct input){.fields = arena_new(arena, leaves->count, sizeof *all->fields),
                          .field_count = leaves->count};
    for (size_t i = 0; i < leaves->count; i++) {
        all->fields[i] =
            (struct field){leaves->items[i].path, leaves->items[i].type, .format.style = TIME_AUTO};
    }
    struct column_finder finder = {metric->query, leaves};
    const struct field_node *root = NULL;
    bool ok = (leaves->count <= FIELDS_MAX ||
               error_set(error, "its rows have more than the limit of %d columns", FIELDS_MAX)) &&
              field_tree_build(&root, all, arena, error);
    if (ok) {
        find_columns(&finder, root);
        ok = apply_keys(&finder, error) && arrange(columns, &finder, arena, error);
    }
    free(finder.found.items);
    return ok || query_locate(metric->query, metric->name, 0, error);
}

void columns_release(struct columns *columns)
{
    interner_free(&columns->keys);
    free(columns->values.items);
}

struct decimal columns_add_values(struct columns *columns, struct span values)
{
    LIST_PUSH(columns->values, values);
    return decimal_of((int64_t)columns->values.count - 1);
}

static int by_key(const void *left, const void *right, void *keys)
{
    return cell_group_compare(interner_key(keys, *(const uint32_t *)left),
                              interner_key(keys, *(const uint32_t *)right));
}

uint32_t *columns_order_keys(const struct columns *columns)
{
    size_t count = interner_count(&columns->keys);
    uint32_t *order = memory_new(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
    }
    qsort_r(order, count, sizeof *order, by_key, (void *)&columns->keys);
    return order;
}

static bool parse_double(struct span text, double *number)
{
    char copy[64];
    char *end = NULL;
    if (text.length == 0 || text.length >= sizeof copy) {
        return false;
    }
    memcpy(copy, text.data, text.length);
    copy[text.length] = '\0';
    *number = strtod(copy, &end);
    return end == copy + text.length;
}

/* Where the terms of a sum cancel, its error is a few units in the last place of the terms, however small the
 * sum is. Such a gap has few significant bits, and one between numbers that are truly small has all 53. */
static bool is_left_by_cancelling(double gap)
{
    const int bits_max = 10;
    int exponent = 0;
    double scaled = ldexp(frexp(gap, &exponent), bits_max);
    return gap < 1e-9 && scaled <= floor(scaled);
}

/* NaN, the infinities and 1e300 are no decimals, and each has several spellings. */
static bool floats_agree(const struct amount *tolerance, struct span expected, struct span published)
{
    double a = 0;
    double b = 0;
    if (!parse_double(expected, &a) || !parse_double(published, &b)) {
        return false;
    }
    if (!isfinite(a) || !isfinite(b)) {
        return fpclassify(a) == fpclassify(b) && (isnan(a) || (a > 0) == (b > 0));
    }
    double allowed = (double)decimal_approximate(tolerance->value) * (tolerance->relative ? fabs(a) : 1);
    return fabs(a - b) <= allowed || is_left_by_cancelling(fabs(a - b));
}

static bool is_within(const struct column_rule *rule, struct span expected, struct span published)
{
    struct total total = {.count = 1};
    struct decimal number;
    if (expected.data == NULL || published.data == NULL) {
        return false;
    }
    if (rule->is_float && floats_agree(&rule->tolerance, expected, published)) {
        return true;
    }
    return rule->tolerance.value.units != 0 && decimal_parse_nearest(expected, &total.value) &&
           decimal_parse_nearest(published, &number) &&
           total_compare(&total, &(struct measure){.kind = MEASURE_MAX, .tolerance = rule->tolerance},
                         number) <= AGREES_WITHIN_TOLERANCE;
}

bool columns_agree_in(const struct columns *columns, size_t column, struct span expected,
                      struct span published)
{
    if (expected.data == NULL || published.data == NULL) {
        return expected.data == published.data;
    }
    return span_equal(expected, published) || is_within(&columns->rules[column], expected, published);
}

bool columns_agree(const struct columns *columns, struct span expected, struct span published)
{
    if (span_equal(expected, published)) {
        return true;
    }
    struct unpacker left = unpacker_of(expected);
    struct unpacker right = unpacker_of(published);
    for (size_t i = columns->metric.group_by.count; unpacker_more(&left); i++) {
        if (!columns_agree_in(columns, i, unpack_span(&left), unpack_span(&right))) {
            return false;
        }
    }
    return true;
}

/* A pipeline may publish any text in a list's place. */
static bool is_json_list(struct span text)
{
    struct arena scratch = {0};
    struct value value;
    bool is_list = json_parse(text, 0, &value, &scratch) == NULL && value.kind == VALUE_ARRAY;
    arena_free(&scratch);
    return is_list;
}

void columns_write_row(struct buffer *out, const struct columns *columns, struct span key, struct span values)
{
    struct unpacker in = unpacker_of(key);
    buffer_add_char(out, '{');
    for (size_t i = 0; i < columns->metric.group_by.count + columns->query.value_count; i++) {
        const struct field *field = &columns->input.fields[i];
        in = i == columns->metric.group_by.count ? unpacker_of(values) : in;
        struct span text = unpack_span(&in);
        struct decimal number;
        bool is_bare =
            text.data != NULL &&
            (field_is_numeric(field)        ? decimal_parse(text, &number) == DECIMAL_OK
             : field->type == FIELD_BOOLEAN ? span_is(text, "true") || span_is(text, "false")
                                            : columns->rules[i].list != NULL && is_json_list(text));
        if (is_bare) {
            json_put(out, field->path);
            buffer_add(out, text);
        } else {
            json_put_span(out, field->path, text);
        }
    }
    buffer_add_text(out, "}\n");
}
