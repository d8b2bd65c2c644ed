#include "traffic/edges/respell.h"

#include <ctype.h>

#include "base/text.h"
#include "wire/json/scan.h"
#include "wire/json/write.h"

enum {
    LARGE_BYTES = 70000, /* more than 16 bits can count */
    SURROGATES_FROM = 0x10000
};

struct json_pair {
    struct span name;
    struct value value;
};

static void write_escaped(struct buffer *out, struct span text)
{
    buffer_add_char(out, '"');
    for (size_t at = 0, length = 0; at < text.length; at += length) {
        length = GREATER(text_character_length(text.data + at, text.data + text.length), 1);
        unsigned code = (unsigned char)text.data[at] & (length == 1 ? 0xffU : 0xffU >> (length + 1));
        for (size_t i = 1; i < length; i++) {
            code = code << 6 | ((unsigned char)text.data[at + i] & 0x3fU);
        }
        if (code >= SURROGATES_FROM) {
            buffer_printf(out, "\\u%04x\\u%04x", 0xd800 + ((code - SURROGATES_FROM) >> 10),
                          0xdc00 + (code & 0x3ff));
        } else if (at == 0 || length > 1 || !isalnum((int)code)) {
            buffer_printf(out, "\\u%04x", code);
        } else {
            buffer_add_char(out, (char)code);
        }
    }
    buffer_add_char(out, '"');
}

static void write_text(struct buffer *out, struct span text, const struct respelling *how)
{
    (how->spelling == SPELLING_ESCAPED ? write_escaped : json_write_string)(out, text);
}

/* Writes no braces. */
static void write_members(struct buffer *out, const struct value *object, const struct respelling *how,
                          struct span path, struct arena *arena)
{
    LIST(struct json_pair) members = {0};
    struct json_pair pair;
    for (struct json_items items = json_items_of(object);
         json_items_next(&items, &pair.name, &pair.value, arena);) {
        LIST_PUSH(members, pair);
    }
    bool reverses = how->spelling == SPELLING_REVERSED;
    struct span step = path.data != NULL ? span_split(&path, '.') : path;
    for (size_t i = 0; i < members.count; i++) {
        pair = members.items[reverses ? members.count - 1 - i : i];
        bool is_on_path = step.data != NULL && span_equal(step, pair.name);
        bool is_replaced = is_on_path && path.data == NULL;
        if (is_replaced && how->replacement == NULL) {
            continue;
        }
        json_put(out, NULL);
        buffer_add_text(out, reverses ? "\n\t" : "");
        write_text(out, pair.name, how);
        buffer_add_text(out, reverses ? " : " : ":");
        if (is_replaced) {
            buffer_add_text(out, how->replacement);
        } else if (pair.value.kind == VALUE_OBJECT) {
            buffer_add_char(out, '{');
            write_members(out, &pair.value, how, is_on_path ? path : (struct span){0}, arena);
            buffer_add_char(out, '}');
        } else if (pair.value.kind == VALUE_STRING) {
            write_text(out, pair.value.text, how);
        } else {
            json_write_value(out, &pair.value);
        }
    }
    free(members.items);
}

void respell_json(struct buffer *out, struct span json, const struct respelling *how)
{
    struct arena arena = {0};
    struct value root;
    if (json_parse(json, 0, &root, &arena) != NULL || root.kind != VALUE_OBJECT) {
        buffer_add(out, json);
        arena_free(&arena);
        return;
    }
    buffer_add_char(out, '{');
    if (how->spelling == SPELLING_NESTED) {
        json_put(out, "previous_event");
        buffer_add(out, how->other);
    } else if (how->spelling == SPELLING_LARGE) {
        json_put(out, "attachment");
        buffer_printf(out, "\"%0*d\"", LARGE_BYTES, 0);
    }
    write_members(out, &root, how, how->path, &arena);
    if (how->spelling == SPELLING_NESTED) {
        json_put(out, "related_event");
        buffer_add(out, how->other);
    }
    buffer_add_text(out, how->spelling == SPELLING_REVERSED ? "\n}\n" : "}");
    arena_free(&arena);
}
