#include "redact/setup_copy.h"

#include "events/lookup.h"
#include "wire/json/write.h"

struct yaml_edits {
    struct redactor *redactor;
    struct interner places; /* of the values to replace, by the address of their text */
    LIST(struct span) replacements;
    struct attachments attachments;
    size_t lookup_count;
    struct arena arena;
};

static void replace(struct yaml_edits *edits, const char *text, struct span replacement)
{
    if (interner_add(&edits->places, INTERNER_KEY(text)) == edits->replacements.count) {
        LIST_PUSH(edits->replacements, arena_span(&edits->arena, replacement));
    }
}

static struct value redact_field(struct redactor *redactor, const struct input *input, int field,
                                 struct value value)
{
    struct rule rule = rules_of_field(redactor->setup->contract, input, field, redactor->redaction);
    return value_is_null(&value) ? value : rules_apply(&rule, &redactor->pseudonyms, &value);
}

static void replace_literal(void *context, const struct input *input, int field,
                            const struct literal *literal, bool is_hint)
{
    (void)is_hint;
    struct yaml_edits *edits = context;
    bool is_number = !literal->quoted && !decimal_is_null(literal->number);
    if (literal->text.data != NULL) {
        struct value value =
            redact_field(edits->redactor, input, field,
                         (struct value){is_number ? VALUE_NUMBER : VALUE_STRING, literal->text});
        replace(edits, literal->text.data, value.kind != VALUE_ABSENT ? value.text : span_of("null"));
    }
}

static void put_cell(struct buffer *rows, const char *name, struct value value)
{
    json_put(rows, name);
    json_write_value(rows,
                     value.kind != VALUE_ABSENT ? &value : &(struct value){VALUE_NULL, span_of("null")});
}

/* As JSON Lines, with only the columns that are used. */
static bool replace_lookup(struct yaml_edits *edits, const struct input *input, size_t index,
                           struct error *error)
{
    struct redactor *redactor = edits->redactor;
    const struct lookup *lookup = &input->lookups[index];
    struct lookup_table *table = NULL;
    if (!lookup_table_load(&table, input, lookup, error)) {
        return false;
    }
    struct buffer rows = {0};
    for (size_t row = 0; row < lookup_table_count(table); row++) {
        buffer_add_char(&rows, '{');
        put_cell(&rows, lookup->key,
                 redact_field(redactor, input, lookup->on,
                              (struct value){VALUE_STRING, lookup_table_key(table, row)}));
        for (size_t i = 0; i < lookup->fields.count; i++) {
            int field = lookup->fields.items[i];
            put_cell(&rows, input->fields[field].path,
                     redact_field(redactor, input, field, *lookup_table_value(table, row, i)));
        }
        buffer_add_text(&rows, "}\n");
    }
    const char *file = arena_printf(&edits->arena, "lookup-%zu.jsonl", ++edits->lookup_count);
    attachments_put(&edits->attachments, arena_printf(&edits->arena, "lookup:%s", file), buffer_span(&rows));
    replace(edits, lookup->file, span_of(file));
    buffer_free(&rows);
    lookup_table_free(table);
    return true;
}

static struct node *copy_replacing(struct yaml_edits *edits, const struct node *node)
{
    struct node *copy = arena_copy(&edits->arena, node, 1, sizeof *node);
    uint32_t place = interner_find(&edits->places, INTERNER_KEY(node->text.data));
    copy->text = place != INTERNER_ABSENT ? edits->replacements.items[place] : node->text;
    copy->first = copy->last = NULL;
    copy->count = 0;
    for (const struct node *child = node->first; child != NULL; child = child->next) {
        node_append(copy, copy_replacing(edits, child));
    }
    return copy;
}

/* Removes whole events, and the names of people. */
static void remove_samples(struct node *root, enum document document)
{
    struct node *traffic = node_find(root, "traffic");
    struct node *script = node_find(traffic, "script");
    const struct node *alerts = node_find(root, "alerts");
    if (script != NULL && script->kind == NODE_LIST) {
        script->first = script->last = NULL;
        script->count = 0;
    }
    if (node_find(traffic, "from") != NULL) {
        node_find(traffic, "from")->text = span_of("redacted");
    }
    (void)node_remove(root, "description");
    (void)node_remove(root, "owner");
    (void)node_remove(node_find(root, "events"), "example");
    const struct node *inputs = node_find(root, "inputs");
    for (struct node *input = inputs != NULL ? inputs->first : NULL; input != NULL; input = input->next) {
        (void)node_remove(input, "example");
    }
    for (struct node *alert = document == DOCUMENT_CONTRACT && alerts != NULL ? alerts->first : NULL;
         alert != NULL; alert = alert->next) {
        (void)node_remove(alert, "owner");
    }
}

/* Any literal or comment in SQL may name a person, and the copy is judged without it. */
static void remove_sql(struct node *contract)
{
    const struct node *metrics = node_find(contract, "metrics");
    for (struct node *metric = metrics != NULL ? metrics->first : NULL; metric != NULL;
         metric = metric->next) {
        struct node *sql = node_find(metric, "sql");
        if (sql != NULL && sql->kind != NODE_NULL) {
            *sql = (struct node){
                NODE_SCALAR, true, .name = sql->name, .next = sql->next,
                .text = span_of("select error('redact removed the SQL; name your own pipeline file')")};
        }
    }
}

static const char *write_document(struct yaml_edits *edits, enum document document)
{
    const struct setup *setup = edits->redactor->setup;
    struct node *root = copy_replacing(edits, setup->roots[document]);
    struct buffer hidden = {0};
    struct buffer text = {0};
    remove_samples(root, document);
    remove_sql(root);
    commands_write_hidden(&hidden, &setup->commands, root);
    commands_drop_hashes(&text, buffer_span(&hidden));
    const char *result = arena_text(&edits->arena, buffer_span(&text));
    buffer_free(&hidden);
    buffer_free(&text);
    return result;
}

bool setup_copy_load(struct setup **out, struct redactor *redactor, const struct attachments *attachments,
                     struct error *error)
{
    const struct setup *setup = redactor->setup;
    struct yaml_edits edits = {redactor};
    struct setup_request request = {
        .attachments = &edits.attachments, .untrusted = true, .resources = setup->resources};
    for (uint32_t i = 0; i < attachments->contents.count; i++) {
        struct span name = interner_key(&attachments->names, i);
        struct span kind = span_after(name, span_starts(name, "encoding:") ? strlen("encoding:") : 0);
        if (!span_starts(kind, "lookup:") && !span_starts(kind, "sql:")) {
            attachments_put(&edits.attachments, name.data, attachments->contents.items[i]);
        }
    }
    redactor_visit_literals(setup->contract, replace_literal, &edits);
    bool ok = true;
    for (size_t i = 0; i < setup->contract->input_count; i++) {
        for (size_t j = 0; ok && j < setup->contract->inputs[i].lookup_count; j++) {
            ok = replace_lookup(&edits, &setup->contract->inputs[i], j, error);
        }
    }
    for (enum document document = 0; ok && document < DOCUMENT_COUNT; document++) {
        if (setup->roots[document] != NULL) {
            request.sources[document] =
                (struct document_source){document_names[document], write_document(&edits, document)};
        }
    }
    ok = ok && setup_load(out, &request, error);
    interner_free(&edits.places);
    free(edits.replacements.items);
    attachments_free(&edits.attachments);
    arena_free(&edits.arena);
    return ok;
}
