#include "wire/json/write.h"

#include "base/calendar.h"
#include "base/text.h"
#include "wire/json/scan.h"
#include "wire/json/scan_simd.h"

static void write_quoted(struct buffer *out, struct span text, bool raw)
{
    if (text.data == NULL) {
        buffer_add_text(out, "null");
        return;
    }
    buffer_add_char(out, '"');
    const char *plain = text.data;
    const char *end = text.data + text.length;
    for (const char *at = text.data; (at = json_skip_plain_portably(at, end)) < end;) {
        unsigned char byte = (unsigned char)*at;
        size_t length = byte < 0x80 || raw ? 1 : text_character_length(at, end);
        if (length > 0 && byte >= ' ' && byte != '"' && byte != '\\') {
            at += length;
            continue;
        }
        buffer_add(out, span_between(plain, at));
        if (byte == '"' || byte == '\\' || byte == '\n') {
            buffer_add_text(out, byte == '"' ? "\\\"" : byte == '\\' ? "\\\\" : "\\n");
        } else {
            buffer_printf(out, "\\u%04x", length == 0 ? 0xfffdU : byte);
        }
        plain = ++at;
    }
    buffer_add(out, span_between(plain, end));
    buffer_add_char(out, '"');
}

void json_write_string(struct buffer *out, struct span text)
{
    write_quoted(out, text, false);
}

void json_write_bytes(struct buffer *out, struct span bytes)
{
    write_quoted(out, bytes, true);
}

void json_write_value(struct buffer *out, const struct value *value)
{
    if (value->kind == VALUE_STRING) {
        json_write_string(out, value->text);
    } else {
        buffer_add(out, value_is_null(value) ? span_of("null") : value->text);
    }
}

void json_write_node(struct buffer *out, const struct node *node)
{
    if (node->kind == NODE_LIST || node->kind == NODE_MAP) {
        buffer_add_char(out, node->kind == NODE_MAP ? '{' : '[');
        for (const struct node *child = node->first; child != NULL; child = child->next) {
            json_put(out, node->kind == NODE_MAP ? child->name->text.data : NULL);
            json_write_node(out, child);
        }
        buffer_add_char(out, node->kind == NODE_MAP ? '}' : ']');
        return;
    }
    struct arena scratch = {0};
    struct value value = {0};
    if (node->kind == NODE_SCALAR && (node->quoted || json_parse(node->text, 0, &value, &scratch) != NULL ||
                                      (value.kind != VALUE_NUMBER && value.kind != VALUE_BOOLEAN))) {
        value = (struct value){.kind = VALUE_STRING, .text = node->text};
    }
    json_write_value(out, &value);
    arena_free(&scratch);
}

void json_put(struct buffer *out, const char *name)
{
    if (out->length > 0 && strchr("{[:,\n", out->data[out->length - 1]) == NULL) {
        buffer_add_char(out, ',');
    }
    if (name != NULL) {
        json_write_string(out, span_of(name));
        buffer_add_char(out, ':');
    }
}

void json_open(struct buffer *out, const char *name, char bracket)
{
    json_put(out, name);
    buffer_add_char(out, bracket);
}

void json_put_span(struct buffer *out, const char *name, struct span text)
{
    json_put(out, name);
    json_write_string(out, text);
}

void json_put_text(struct buffer *out, const char *name, const char *text)
{
    json_put_span(out, name, span_of(text));
}

void json_put_integer(struct buffer *out, const char *name, int64_t value)
{
    json_put(out, name);
    buffer_add_integer(out, value);
}

void json_put_boolean(struct buffer *out, const char *name, bool value)
{
    json_put(out, name);
    buffer_add_text(out, value ? "true" : "false");
}

void json_put_time(struct buffer *out, const char *name, int64_t time_ms)
{
    if (!calendar_is_time(time_ms)) {
        json_put_text(out, name, NULL);
        return;
    }
    json_open(out, name, '"');
    calendar_write(out, time_ms, false);
    buffer_add_char(out, '"');
}

void json_put_decimal(struct buffer *out, const char *name, struct decimal value)
{
    if (decimal_is_null(value)) {
        json_put_text(out, name, NULL);
        return;
    }
    json_open(out, name, '"');
    decimal_write(out, value);
    buffer_add_char(out, '"');
}
