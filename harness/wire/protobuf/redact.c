/* A body keeps its schema. A field that is dropped is left out, and so is every unknown field. */
#include "wire/protobuf/format.h"
#include "wire/protobuf/write.h"
#include "wire/redaction_hooks.h"

struct proto_redactor {
    const struct redaction_hooks *hooks;
    struct buffer *out;
    struct buffer path, text;
    struct value_writer writer;
    struct arena scratch;
};

static void rewrite_field(struct proto_redactor *redactor, const struct proto_field *field,
                          struct proto_cell *cell);

static struct field_treatment find_treatment(const struct proto_redactor *redactor)
{
    return redactor->hooks->treatment(redactor->hooks->context, buffer_span(&redactor->path));
}

static struct proto_output fresh_output(struct proto_redactor *redactor)
{
    redactor->text.length = 0;
    return (struct proto_output){{FIELD_ANY}, &redactor->text, &redactor->scratch};
}

static struct value apply(const struct proto_redactor *redactor, const struct value *value)
{
    return redactor->hooks->apply(redactor->hooks->context, buffer_span(&redactor->path), value);
}

static void keep_scalar(struct proto_redactor *redactor, const struct proto_field *field,
                        const struct proto_cell *cell)
{
    if (cell->count > 0) {
        proto_add_cell(redactor->out, field, cell);
    }
}

/* A default is a value like any other, and gets its pseudonym. False if the value is dropped. */
static bool rewrite_scalar(struct proto_redactor *redactor, const struct proto_field *field,
                           struct proto_cell *cell)
{
    struct proto_output output = fresh_output(redactor);
    struct value value = proto_single_value(field, cell, &output);
    struct value result = apply(redactor, &value);
    struct proto_cell written;
    if (result.kind == VALUE_ABSENT) {
        return false;
    }
    if (result.text.data == value.text.data) {
        keep_scalar(redactor, field, cell);
        return true;
    }
    if (!proto_scalar_cell(&redactor->writer, field, &result, &written)) {
        written = proto_invent_cell(&redactor->writer, field, span_hash(result.text));
    }
    proto_add_cell(redactor->out, field, &written);
    return true;
}

/* A message that reads as one value, but for Money's currency. False if that value is dropped. */
static bool rewrite_meaning(struct proto_redactor *redactor, const struct proto_message *message,
                            struct proto_cell *cells)
{
    if (message->meaning == PROTO_WRAPPER) {
        return rewrite_scalar(redactor, &message->fields[0], &cells[0]);
    }
    struct proto_output output = fresh_output(redactor);
    struct value value = proto_message_value(message, cells, &output);
    struct value result = message->meaning != PROTO_TIMESTAMP   ? apply(redactor, &value)
                          : find_treatment(redactor).keeps_time ? value
                                                                : (struct value){0};
    if (result.kind == VALUE_ABSENT || result.text.data != value.text.data) {
        return proto_write_meaning(&redactor->writer, redactor->out, message, &result);
    }
    for (size_t i = message->meaning == PROTO_MONEY; i < message->field_count; i++) {
        keep_scalar(redactor, &message->fields[i], &cells[i]);
    }
    return true;
}

static void rewrite_message(struct proto_redactor *redactor, const struct proto_message *message,
                            struct proto_cell *cells)
{
    size_t count = message->field_count;
    if (message->meaning >= PROTO_WRAPPER && rewrite_meaning(redactor, message, cells)) {
        count = message->meaning == PROTO_MONEY;
    }
    for (size_t i = 0; i < count; i++) {
        size_t above = redaction_path_add(&redactor->path, message->fields[i].name);
        rewrite_field(redactor, &message->fields[i], &cells[i]);
        redactor->path.length = above;
    }
}

static void rewrite_single(struct proto_redactor *redactor, const struct proto_field *field,
                           struct proto_cell *cell)
{
    if (field->message != NULL) {
        size_t begun = proto_begin_message(redactor->out, field);
        rewrite_message(redactor, field->message, proto_open(field->message, cell, &redactor->scratch));
        proto_end_message(redactor->out, field, begun);
    } else if (!rewrite_scalar(redactor, field, cell) && (field->is_required || field->is_repeated)) {
        bool has_symbol = field->symbols != NULL && field->symbols->count > 0;
        proto_add_cell(redactor->out, field,
                       &(struct proto_cell){1, has_symbol ? (uint64_t)field->symbols->symbols[0].number : 0});
    }
}

static void rewrite_map(struct proto_redactor *redactor, const struct proto_field *field,
                        const struct proto_cell *cell)
{
    const struct proto_field *parts = field->message->fields;
    struct proto_entry *entries = NULL;
    size_t count = proto_entries(&entries, field, cell, &redactor->text, &redactor->scratch);
    for (size_t i = 0; i < count; i++) {
        size_t above = redaction_path_add(&redactor->path, entries[i].key);
        if (find_treatment(redactor).is_named) {
            size_t begun = proto_begin_message(redactor->out, field);
            buffer_add(redactor->out, proto_last(entries[i].bytes, parts[0].number).whole);
            rewrite_field(redactor, &parts[1], entries[i].value);
            proto_end_message(redactor->out, field, begun);
        }
        redactor->path.length = above;
    }
}

static void rewrite_field(struct proto_redactor *redactor, const struct proto_field *field,
                          struct proto_cell *cell)
{
    struct field_treatment treatment = find_treatment(redactor);
    if ((cell->count == 0 && (field->is_nullable || field->message != NULL)) ||
        (treatment.is_dropped && !field->is_required)) {
        return;
    }
    if (proto_is_map(field)) {
        rewrite_map(redactor, field, cell);
    } else if (!field->is_repeated) {
        rewrite_single(redactor, field, cell);
    } else if (treatment.is_named) {
        struct proto_cell element;
        for (struct proto_elements all = proto_elements_of(field, cell);
             proto_elements_next(&all, &element);) {
            rewrite_single(redactor, field, &element);
        }
    }
}

bool proto_redact(struct buffer *out, const struct schema *schema, struct span body,
                  const struct redaction_hooks *hooks)
{
    const struct proto_message *message = schema->root;
    struct proto_redactor redactor = {hooks, out};
    struct proto_cell *cells = arena_new(&redactor.scratch, message->field_count, sizeof *cells);
    bool ok = proto_scan(message, body, cells) == NULL;
    if (ok) {
        rewrite_message(&redactor, message, cells);
    }
    buffer_free(&redactor.path);
    buffer_free(&redactor.text);
    value_writer_free(&redactor.writer);
    arena_free(&redactor.scratch);
    return ok;
}
