#include "infer/yaml_text.h"

#include <ctype.h>

#include "wire/json/write.h"

bool yaml_text_is_word(struct span text)
{
    bool plain = text.length > 0 && isalpha((unsigned char)text.data[0]);
    for (size_t i = 0; plain && i < text.length; i++) {
        plain = isalnum((unsigned char)text.data[i]) || text.data[i] == '_' || text.data[i] == '.';
    }
    return plain;
}

/* JSON's quoting is YAML's too, but for some characters that YAML takes only as escapes. */
void yaml_text_quoted(struct buffer *out, struct span text)
{
    struct buffer json = {0};
    json_write_string(&json, text);
    for (const char *at = buffer_text(&json); *at != '\0'; at++) {
        bool control = at[0] == '\xc2' && (unsigned char)at[1] < 0xa0;
        if (control || *at == '\x7f') {
            at += control;
            buffer_printf(out, "\\x%02x", (unsigned char)*at);
        } else {
            buffer_add_char(out, *at);
        }
    }
    buffer_free(&json);
}

void yaml_text_scalar(struct buffer *out, struct span text)
{
    if (yaml_text_is_word(text) && !span_is_folded(text, "null") && !span_is_folded(text, "true") &&
        !span_is_folded(text, "false")) {
        buffer_add(out, text);
    } else {
        yaml_text_quoted(out, text);
    }
}

void yaml_text_between(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_add_text(out, before);
    yaml_text_scalar(out, span_of(text));
    buffer_add_text(out, after);
}

void yaml_text_flow(struct buffer *out, const struct value *value, struct arena *scratch)
{
    if (value->kind < VALUE_OBJECT) {
        if (value->kind == VALUE_STRING) {
            yaml_text_quoted(out, value->text);
        } else {
            json_write_value(out, value);
        }
        return;
    }
    struct json_items items = json_items_of(value);
    struct value item;
    const char *comma = "";
    buffer_add_char(out, items.named ? '{' : '[');
    for (struct span name; json_items_next(&items, &name, &item, scratch); comma = ", ") {
        buffer_add_text(out, comma);
        if (items.named) {
            yaml_text_scalar(out, name);
            buffer_add_text(out, ": ");
        }
        yaml_text_flow(out, &item, scratch);
    }
    buffer_add_char(out, items.named ? '}' : ']');
}
