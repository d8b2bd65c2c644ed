#include "wire/protobuf/message.h"

#include "base/text.h"

enum {
    IS_VALIDATED = -1 /* in place of a depth */
};

ALWAYS_INLINE bool is_utf8(struct span text)
{
    uint64_t seen = 0;
    size_t i = 0;
    for (uint64_t word = 0; i + sizeof word <= text.length; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        seen |= word;
    }
    for (; i < text.length; i++) {
        seen |= (unsigned char)text.data[i];
    }
    return (seen & UINT64_C(0x8080808080808080)) == 0 || text_is_utf8(text);
}

ALWAYS_INLINE bool is_symbol(const struct proto_field *field, uint64_t bits)
{
    return field->symbols == NULL || !field->symbols->is_closed ||
           proto_symbol_numbered(field->symbols, (int32_t)bits) != NULL;
}

ALWAYS_INLINE bool is_packed(const struct proto_field *field, const struct proto_item *item)
{
    return item->wire_type == PROTO_WIRE_BYTES && field->is_repeated && proto_is_number(field);
}

/* Any other item is an unknown field, though it has this one's number. */
ALWAYS_INLINE bool belongs(const struct proto_field *field, const struct proto_item *item)
{
    return item->wire_type == field->wire_type ? is_symbol(field, item->bits) : is_packed(field, item);
}

static const char *check_packed(const struct proto_field *field, struct span bytes)
{
    struct unpacker in = unpacker_of(bytes);
    while (unpacker_more(&in)) {
        (void)proto_read_bits(&in, field->wire_type);
    }
    return in.failed ? "a packed Protobuf list ends inside a number" : NULL;
}

ALWAYS_INLINE void fill(const struct proto_message *message, struct proto_cell *cells,
                        const struct proto_field *field, const struct proto_item *item)
{
    struct proto_cell *cell = &cells[field - message->fields];
    cell->extent = span_between(cell->count == 0 ? item->whole.data : cell->extent.data,
                                item->whole.data + item->whole.length);
    cell->count++;
    cell->bits = item->bits;
    cell->bytes = item->bytes;
    for (const struct proto_field *other = field->next_in_oneof; other != field;
         other = other->next_in_oneof) {
        cells[other - message->fields].count = 0;
    }
}

static const char *scan(const struct proto_message *message, struct span body, struct proto_cell *cells,
                        int depth)
{
    bool validates = depth != IS_VALIDATED;
    struct proto_cursor in = {unpacker_of(body), validates ? depth : 0};
    const char *problem = NULL;
    struct proto_item item;
    for (size_t i = 0; cells != NULL && i < message->field_count; i++) {
        cells[i].count = 0;
    }
    while (problem == NULL && proto_next(&in, &item)) {
        const struct proto_field *field = proto_field_numbered(message, item.number);
        if (field == NULL || !belongs(field, &item)) {
            continue;
        }
        if (field->message != NULL) {
            struct proto_cell *inner = cells != NULL ? cells[field - message->fields].inner : NULL;
            problem = depth >= PROTO_DEPTH_MAX ? PROTO_TOO_DEEP
                      : validates || inner != NULL
                          ? scan(field->message, item.bytes, inner, depth + validates)
                          : NULL;
        } else if (validates && field->type == PROTO_STRING) {
            problem = !field->is_proto3 || is_utf8(item.bytes) ? NULL : "a Protobuf string is not UTF-8";
        } else if (validates && item.wire_type != field->wire_type) {
            problem = check_packed(field, item.bytes);
        }
        if (cells != NULL) {
            fill(message, cells, field, &item);
        }
    }
    return problem != NULL ? problem : in.problem;
}

const char *proto_scan(const struct proto_message *message, struct span body, struct proto_cell *cells)
{
    return scan(message, body, cells, 0);
}

void proto_rescan(const struct proto_message *message, struct span body, struct proto_cell *cells)
{
    (void)scan(message, body, cells, IS_VALIDATED);
}

/* Messages merge as their bytes would if they were joined. All of a cell's items are like its first. */
static struct span join_pieces(const struct proto_cell *cell, struct arena *scratch)
{
    char *joined = arena_new(scratch, cell->extent.length, 1);
    size_t length = 0;
    struct proto_cursor in = proto_cursor_of(cell->extent);
    struct proto_item first = {0};
    struct proto_item item;
    while (proto_step(&in, &item)) {
        first = first.number == 0 ? item : first;
        if (item.number == first.number && item.wire_type == first.wire_type && item.bytes.length > 0) {
            memcpy(joined + length, item.bytes.data, item.bytes.length);
            length += item.bytes.length;
        }
    }
    return (struct span){joined, length};
}

struct proto_cell *proto_open(const struct proto_message *message, struct proto_cell *cell,
                              struct arena *scratch)
{
    if (cell->count == 1 && cell->inner != NULL) {
        return cell->inner;
    }
    if (cell->count > 1) {
        cell->bytes = join_pieces(cell, scratch);
        cell->count = 1;
    }
    struct proto_cell *cells =
        cell->inner != NULL ? cell->inner : arena_new(scratch, message->field_count, sizeof *cells);
    proto_rescan(message, cell->count > 0 ? cell->bytes : span_of(""), cells);
    return cells;
}

struct proto_elements proto_elements_of(const struct proto_field *field, const struct proto_cell *cell)
{
    return (struct proto_elements){field, proto_cursor_of(cell->count > 0 ? cell->extent : span_of(""))};
}

bool proto_elements_next(struct proto_elements *elements, struct proto_cell *element)
{
    const struct proto_field *field = elements->field;
    for (struct proto_item item;;) {
        if (unpacker_more(&elements->packed)) {
            item = (struct proto_item){.wire_type = field->wire_type,
                                       proto_read_bits(&elements->packed, field->wire_type)};
        } else if (!proto_step_to(&elements->items, field->number, &item)) {
            return false;
        }
        if (is_packed(field, &item)) {
            elements->packed = unpacker_of(item.bytes);
        } else if (belongs(field, &item)) {
            *element = (struct proto_cell){1, item.bits, item.bytes};
            return true;
        }
    }
}

/* An entry with anything else in it is kept whole as an unknown field, and is not in the map. */
static bool is_whole_entry(const struct proto_message *entry, struct span bytes)
{
    struct proto_item item;
    for (struct proto_cursor in = proto_cursor_of(bytes); proto_step(&in, &item);) {
        if (item.number > 2 || !belongs(&entry->fields[item.number - 1], &item)) {
            return false;
        }
    }
    return true;
}

static int order_entries(const void *left, const void *right)
{
    const struct proto_entry *a = left;
    const struct proto_entry *b = right;
    int order = span_compare(a->key, b->key);
    return order != 0 ? order : ORDER(a->bytes.data, b->bytes.data);
}

size_t proto_entries(struct proto_entry **out, const struct proto_field *field, const struct proto_cell *cell,
                     struct buffer *text, struct arena *scratch)
{
    struct proto_entry *entries = arena_new(scratch, cell->count, sizeof *entries);
    const struct proto_output output = {{FIELD_ANY}, text, scratch};
    size_t length = text->length;
    size_t count = 0;
    struct proto_cell element;
    for (struct proto_elements all = proto_elements_of(field, cell); proto_elements_next(&all, &element);) {
        if (is_whole_entry(field->message, element.bytes)) {
            struct proto_cell *cells = proto_open(field->message, &element, scratch);
            struct span key = proto_single_value(&field->message->fields[0], &cells[0], &output).text;
            entries[count++] = (struct proto_entry){arena_span(scratch, key), &cells[1], element.bytes};
            text->length = length;
        }
    }
    memory_sort(entries, count, sizeof *entries, order_entries);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || !span_equal(entries[i].key, entries[i + 1].key)) {
            entries[kept++] = entries[i];
        }
    }
    *out = entries;
    return kept;
}
