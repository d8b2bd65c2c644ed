/* The part of redact/redactor.h that decides which values are kept, and get no pseudonym. */
#include "events/lookup.h"
#include "redact/redactor.h"
#include "wire/json/scan.h"

static void visit_list(const struct input *input, int field, const struct literal_list *list, bool is_hint,
                       literal_visitor *visit, void *context)
{
    for (size_t i = 0; i < list->count; i++) {
        visit(context, input, field, &list->items[i], is_hint);
    }
}

static void visit_filter(const struct input *input, const struct filter *filter, literal_visitor *visit,
                         void *context)
{
    for (size_t i = 0; i < filter->count; i++) {
        visit_list(input, filter->items[i].field, &filter->items[i].any_of, false, visit, context);
        visit_list(input, filter->items[i].field, &filter->items[i].none_of, false, visit, context);
    }
}

void redactor_visit_literals(const struct contract *contract, literal_visitor *visit, void *context)
{
    for (const struct input *input = contract->inputs; input < contract->inputs + contract->input_count;
         input++) {
        visit_list(input, input->schema, &input->accepted_schemas, false, visit, context);
        visit_filter(input, &input->where, visit, context);
        for (size_t i = 0; i < input->field_count; i++) {
            visit_list(input, (int)i, &input->fields[i].values, true, visit, context);
        }
    }
    for (const struct metric *metric = contract->metrics; metric < contract->metrics + contract->metric_count;
         metric++) {
        visit_filter(metric->input, &metric->where, visit, context);
        for (size_t i = 0; i < metric->measure_count; i++) {
            visit_filter(metric->input, &metric->measures[i].where, visit, context);
        }
    }
}

struct kept_literals {
    struct redactor *redactor;
    bool keeps_contract;
    bool keeps_filters;
};

static void keep_literal(void *context, const struct input *input, int field, const struct literal *literal,
                         bool is_hint)
{
    struct kept_literals *kept = context;
    struct redactor *redactor = kept->redactor;
    const struct contract *contract = redactor->setup->contract;
    bool is_wanted = kept->keeps_filters || field == input->schema;
    if (!is_hint && (kept->keeps_contract || (is_wanted && !rules_identifies(contract, input, field)))) {
        pseudonyms_keep(&redactor->pseudonyms, literal->text);
        redactor->keeps_filter_values[input->index][field] |= kept->keeps_filters;
    }
}

void redactor_keep_filters(struct redactor *redactor)
{
    redactor_visit_literals(redactor->setup->contract, keep_literal,
                            &(struct kept_literals){redactor, .keeps_filters = true});
}

/* The texts in single quotes and the numbers, which the SQL may compare a field with. */
static void keep_sql_literals(struct redactor *redactor, const char *sql)
{
    struct buffer text = {0};
    /* An apostrophe in a comment opens no literal, so each one is taken for the start of one. */
    for (const char *start = strchr(sql, '\''); start != NULL; start = strchr(start + 1, '\'')) {
        text.length = 0;
        for (const char *at = start + 1; *at != '\0' && (*at != '\'' || at[1] == '\'');
             at += 1 + (*at == '\'')) {
            buffer_add_char(&text, *at);
        }
        pseudonyms_keep(&redactor->pseudonyms, buffer_span(&text));
    }
    for (const char *at = sql; *at != '\0'; at++) {
        size_t digits = strspn(at, "0123456789.");
        if (digits > 0) {
            pseudonyms_keep(&redactor->pseudonyms, (struct span){at, digits});
            at += digits - 1;
        }
    }
    buffer_free(&text);
}

static bool keep_lookup_keys(struct redactor *redactor, const struct input *input,
                             const struct lookup *lookup, struct error *error)
{
    struct lookup_table *table = NULL;
    if (!lookup_table_load(&table, input, lookup, error)) {
        return false;
    }
    for (size_t row = 0; row < lookup_table_count(table); row++) {
        pseudonyms_keep(&redactor->pseudonyms, lookup_table_key(table, row));
    }
    lookup_table_free(table);
    return true;
}

/* An enum can hold nothing else, and its schema is kept. */
static void keep_symbol(void *pseudonyms, struct span symbol)
{
    pseudonyms_keep(pseudonyms, symbol);
}

void redactor_keep_symbols(struct redactor *redactor, const struct attachments *attachments)
{
    for (uint32_t i = 0; i < attachments->contents.count; i++) {
        bool is_lookup = span_starts(interner_key(&attachments->names, i), "lookup:");
        for (size_t j = 0; !is_lookup && wire_formats[j] != NULL; j++) {
            wire_formats[j]->visit_symbols(attachments->contents.items[i], keep_symbol,
                                           &redactor->pseudonyms);
        }
    }
}

bool redactor_begin(struct redactor *redactor, const struct setup *setup, enum redaction redaction,
                    bool keeps_contract, struct error *error)
{
    const struct contract *contract = setup->contract;
    *redactor = (struct redactor){setup, redaction, .decoders.contract = contract};
    bool ok =
        pseudonyms_begin(&redactor->pseudonyms, error) && event_decoders_open(&redactor->decoders, error);
    for (const struct input *input = contract->inputs; input < contract->inputs + contract->input_count;
         input++) {
        for (size_t i = 0; ok && keeps_contract && i < input->lookup_count; i++) {
            ok = keep_lookup_keys(redactor, input, &input->lookups[i], error);
        }
        rules_for_events(&redactor->events[input->index], contract, input, redaction);
    }
    redactor_visit_literals(contract, keep_literal, &(struct kept_literals){redactor, keeps_contract});
    pseudonyms_keep(&redactor->pseudonyms, span_of("true"));
    pseudonyms_keep(&redactor->pseudonyms, span_of("false"));
    /* A row may say which metric it is of. */
    for (size_t i = 0; i < contract->metric_count; i++) {
        pseudonyms_keep(&redactor->pseudonyms, span_of(contract->metrics[i].name));
        const struct query *query = contract->metrics[i].query;
        if (keeps_contract && query != NULL && query->sql != NULL) {
            keep_sql_literals(redactor, query->sql);
        }
    }
    return ok;
}

void redactor_free(struct redactor *redactor)
{
    pseudonyms_free(&redactor->pseudonyms);
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        rules_free(&redactor->events[i]);
    }
    event_decoders_release(&redactor->decoders);
    free(redactor->malformed_inputs.items);
    interner_free(&redactor->malformed);
    buffer_free(&redactor->key);
    buffer_free(&redactor->value);
    buffer_free(&redactor->headers);
    *redactor = (struct redactor){0};
}

static void list_figures(const struct redactor *redactor, const struct input *input, struct buffer *out)
{
    const struct contract *contract = redactor->setup->contract;
    for (int i = 0; i < (int)input->field_count; i++) {
        if (rules_of_field(contract, input, i, redactor->redaction).treatment == TREAT_FIGURE) {
            buffer_separate(out, ", ");
            buffer_printf(out, "%s%s", input->prefix, input->fields[i].path);
        } else if (redactor->keeps_filter_values[input->index][i]) {
            buffer_separate(out, ", ");
            buffer_printf(out, "%s%s where a filter names its value", input->prefix, input->fields[i].path);
        }
    }
}

void redactor_list_figures(const struct redactor *redactor, struct buffer *out)
{
    for (size_t i = 0; i < redactor->setup->contract->input_count; i++) {
        list_figures(redactor, &redactor->setup->contract->inputs[i], out);
    }
    if (redactor->keeps_extra_columns) {
        buffer_add_text(out, "; under pseudonyms, the other columns of changelog rows");
    }
}
