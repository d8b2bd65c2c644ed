#include "redact/query_rules.h"

#include "spec/result_layout.h"
#include "wire/json/scan.h"
#include "wire/json/write.h"

static bool states_tolerance(const struct query *query, const char *path)
{
    bool found = false;
    for (size_t i = 0; i < query->tolerance_count; i++) {
        found |= span_is_folded(span_of(query->tolerances[i].column), path);
    }
    return found;
}

/* Whether a column outside any list has a fraction in some expected row. */
static bool has_fractions(const struct truth *truth, const char *path)
{
    const struct columns *columns = &truth->columns;
    size_t key_count = columns->metric.group_by.count;
    size_t column = 0;
    while (column < columns->input.field_count && strcmp(columns->input.fields[column].path, path) != 0) {
        column++;
    }
    for (uint32_t key = 0; column < key_count + columns->query.value_count &&
                           key < truth->expected.firsts.count && (column >= key_count || !columns->is_keyed);
         key++) {
        const struct table_row *row = row_table_first(&truth->expected, key);
        struct unpacker in = unpacker_of(row == NULL          ? span_of("")
                                         : column < key_count ? interner_key(&columns->keys, key)
                                                              : row->values);
        struct span text = unpack_span(&in);
        for (size_t i = column < key_count ? 0 : key_count; i < column; i++) {
            text = unpack_span(&in);
        }
        if (text.length > 0 && memchr(text.data, '.', text.length) != NULL) {
            return true;
        }
    }
    return false;
}

static enum treatment choose_treatment(const struct redactor *redactor, const struct truth *truth,
                                       const struct field *leaf)
{
    const struct contract *contract = redactor->setup->contract;
    const struct columns *columns = &truth->columns;
    if (leaf->type == FIELD_TIMESTAMP || states_tolerance(&columns->query, leaf->path) ||
        (columns->time != FIELD_NONE && strcmp(columns->input.fields[columns->time].path, leaf->path) == 0)) {
        return TREAT_FIGURE;
    }
    if (!field_is_numeric(leaf)) {
        return TREAT_PSEUDONYM;
    }
    /* A column with the name of an event's field is treated as that is, so that the two can still be matched.
     */
    unsigned treatments = 0;
    for (const struct input *input = contract->inputs; input < contract->inputs + contract->input_count;
         input++) {
        for (int i = 0; i < (int)input->field_count; i++) {
            if (rules_have_same_name(input->fields[i].path, leaf->path)) {
                treatments |= 1U << rules_of_field(contract, input, i, redactor->redaction).treatment;
            }
        }
    }
    return (treatments != 0 ? treatments == 1U << TREAT_FIGURE
                            : has_fractions(truth, leaf->path) ||
                                  (truth->counter != NULL && strcmp(truth->counter, leaf->path) == 0))
               ? TREAT_FIGURE
               : TREAT_PSEUDONYM;
}

void query_rules_choose(struct redactor *redactor, const struct truth *truth)
{
    const struct input *leaves = &truth->columns.leaf_input;
    int metric = contract_find_metric(redactor->setup->contract, span_of(truth->columns.metric.name));
    for (size_t i = 0; i < leaves->field_count; i++) {
        redactor->keeps_columns[metric][i] =
            choose_treatment(redactor, truth, &leaves->fields[i]) == TREAT_FIGURE;
    }
}

static struct rule rule_of_leaf(const struct redactor *redactor, const struct truth *truth, size_t index)
{
    const struct field *leaf = &truth->columns.leaf_input.fields[index];
    int metric = contract_find_metric(redactor->setup->contract, span_of(truth->columns.metric.name));
    return (struct rule){.treatment = redactor->keeps_columns[metric][index] ? TREAT_FIGURE : TREAT_PSEUDONYM,
                         .type = leaf->type,
                         .format = &leaf->format};
}

/* The column that a leaf is, or lies in; SIZE_MAX if it is not compared. */
static size_t find_column(const struct columns *columns, const char *leaf)
{
    for (size_t i = 0; i < columns->input.field_count; i++) {
        const char *path = columns->input.fields[i].path;
        if (span_starts(span_of(leaf), path) && (leaf[strlen(path)] == '\0' || leaf[strlen(path)] == '[')) {
            return i;
        }
    }
    return SIZE_MAX;
}

/* The places are those where results/row_decoder looks. */
static void add_leaf(struct rules *rules, const struct columns *columns, const struct layout *layout,
                     const char *leaf, struct rule rule)
{
    size_t column = find_column(columns, leaf);
    const char *name = columns->input.fields[column].path;
    const char *given = layout_column_path(layout, name);
    const char *last_dot = strrchr(name, '.');
    size_t key_count = columns->metric.group_by.count;
    const char *const paths[] = {
        given != NULL ? given : name, given == NULL && last_dot != NULL ? last_dot + 1 : NULL,
        given != NULL ? NULL
        : column < key_count
            ? (key_count == 1 ? "@key" : NULL)
            : (columns->query.value_count == 1 && layout_has_bare_value(layout) ? "@value" : NULL)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (paths[i] != NULL) {
            rules_add_column(rules, arena_printf(&rules->arena, "%s%s", paths[i], leaf + strlen(name)), rule);
        }
    }
}

void query_rules_add(struct rules *rules, const struct redactor *redactor, const struct truth *truth,
                     const struct layout *layout)
{
    const struct columns *columns = &truth->columns;
    /* Pseudonyms come first, so that a shared name gets one. */
    static const enum treatment order[] = {TREAT_PSEUDONYM, TREAT_FIGURE};
    rules_begin_rows(rules, layout);
    for (size_t pass = 0; pass < COUNT_OF(order); pass++) {
        for (size_t i = 0; i < columns->leaf_input.field_count; i++) {
            const char *leaf = columns->leaf_input.fields[i].path;
            struct rule rule = rule_of_leaf(redactor, truth, i);
            if (rule.treatment == order[pass] && find_column(columns, leaf) != SIZE_MAX) {
                add_leaf(rules, columns, layout, leaf, rule);
            }
        }
    }
    rules_add_column(
        rules, layout->version_path,
        (struct rule){.treatment = TREAT_FIGURE, .type = FIELD_TIMESTAMP, .format = &layout->time_format});
    rules_add_words(rules, layout);
}

struct row_redaction {
    struct redactor *redactor;
    const struct truth *truth;
    struct buffer list;
    struct arena scratch;
};

static struct value redact_leaf(struct row_redaction *row, size_t leaf, struct value value)
{
    struct rule rule = rule_of_leaf(row->redactor, row->truth, leaf);
    return value_is_null(&value) ? value : rules_apply(&rule, &row->redactor->pseudonyms, &value);
}

/* The value is as field_writer_add wrote it, and so has the node's shape. */
static void redact_nested(struct row_redaction *row, const struct field_node *node, const struct value *value)
{
    if (value->kind < VALUE_OBJECT || node->first == NULL) {
        struct value result = redact_leaf(row, (size_t)node->field, *value);
        json_write_value(&row->list, &result);
        return;
    }
    const struct field_node *child = node->first;
    struct json_items items = json_items_of(value);
    struct value item;
    buffer_add_char(&row->list, node->is_list ? '[' : '{');
    for (struct span name; child != NULL && json_items_next(&items, &name, &item, &row->scratch);
         child = node->is_list ? child : child->next) {
        json_put(&row->list, node->is_list ? NULL : arena_text(&row->scratch, name));
        redact_nested(row, child, &item);
    }
    buffer_add_char(&row->list, node->is_list ? ']' : '}');
}

static void redact_columns(struct buffer *out, struct row_redaction *row, struct span packed, size_t column)
{
    const struct columns *columns = &row->truth->columns;
    for (struct unpacker in = unpacker_of(packed); unpacker_more(&in) && column < columns->input.field_count;
         column++) {
        const struct field_node *list = columns->rules[column].list;
        struct span text = unpack_span(&in);
        struct value parsed;
        size_t leaf = 0;
        while (find_column(columns, columns->leaf_input.fields[leaf].path) != column) {
            leaf++;
        }
        if (text.data != NULL && list != NULL && json_parse(text, 0, &parsed, &row->scratch) == NULL) {
            row->list.length = 0;
            redact_nested(row, list, &parsed);
            text = buffer_span(&row->list);
        } else if (text.data != NULL) {
            text = redact_leaf(row, leaf, (struct value){VALUE_STRING, text}).text;
        }
        pack_span(out, text);
    }
}

void query_rules_redact_row(struct buffer *out, struct redactor *redactor, const struct truth *truth,
                            struct span key, struct span values)
{
    struct row_redaction row = {redactor, truth};
    redact_columns(out, &row, key, 0);
    redact_columns(out, &row, values, truth->columns.metric.group_by.count);
    buffer_free(&row.list);
    arena_free(&row.scratch);
}

void query_rules_list_kept(struct buffer *out, const struct redactor *redactor, const struct truth *truth)
{
    const struct columns *columns = &truth->columns;
    for (size_t i = 0; i < columns->leaf_input.field_count; i++) {
        const char *leaf = columns->leaf_input.fields[i].path;
        if (rule_of_leaf(redactor, truth, i).treatment == TREAT_FIGURE &&
            find_column(columns, leaf) != SIZE_MAX) {
            buffer_separate(out, ", ");
            buffer_printf(out, "%s.%s", columns->metric.name,
                          strcmp(leaf, COLUMN_OF_TIME) == 0 ? "time" : leaf);
        }
    }
}
