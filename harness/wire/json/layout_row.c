/* No step checks for the end of the text by the byte. Each stops within a short way past it, where the bytes
 * can still be read, and a text that was overrun is refused. */
#include "wire/json/layout_row.h"

#include "wire/json/layout.h"
#include "wire/json/scan_simd.h"

enum {
    DIGITS_MAX = 18,
    OVERRUN_BYTES_MAX = 2 * JSON_PIECE_PADDED_BYTES
};

__attribute__((cold, noinline)) static bool begins_with_long(const char *at, const char *end,
                                                             const struct json_piece *piece)
{
    return piece->bytes.length <= (size_t)(end - at) &&
           memcmp(at, piece->bytes.data, piece->bytes.length) == 0;
}

ALWAYS_INLINE bool begins_with(const char *at, const char *end, const struct json_piece *piece)
{
#ifdef __SSE2__
    if (__builtin_expect(piece->bytes.length <= 16, true)) {
        return (~json_find_same(at, piece->padded) & piece->padded_mask) == 0;
    }
    if (piece->bytes.length <= JSON_PIECE_PADDED_BYTES) {
        uint32_t same = json_find_same(at, piece->padded) | json_find_same(at + 16, piece->padded + 16) << 16;
        return (~same & piece->padded_mask) == 0;
    }
#endif
    return begins_with_long(at, end, piece);
}

ALWAYS_INLINE const char *read_string(const char *start, const char *end, struct field_column *column,
                                      size_t row)
{
    const char *at = start + 1;
#ifdef __SSE2__
    unsigned special = 0;
    while ((special = json_find_special(at)) == 0) {
        at += 16;
        if (at >= end) {
            return NULL;
        }
    }
    at += __builtin_ctz(special);
#else
    at = json_skip_plain_portably(at, end);
#endif
    field_column_set(column, row, VALUE_STRING, span_between(start + 1, at));
    column->scales[row] = -1;
    return *at == '"' ? at + 1 : NULL;
}

ALWAYS_INLINE const char *add_digits(const char *at, const char *limit, uint64_t *units)
{
    for (uint64_t digit = 0; (digit = (uint64_t)(unsigned char)*at - '0') < 10 && at < limit; at++) {
        *units = *units * 10 + digit;
    }
    return at;
}

/* An exponent, or one more digit, is left for the next piece to refuse. */
ALWAYS_INLINE const char *read_number(const char *start, struct field_column *column, size_t row)
{
    const char *first = start + (*start == '-');
    uint64_t units = 0;
    const char *point = add_digits(first, first + DIGITS_MAX, &units);
    const char *at = point;
    if (point == first || (point - first > 1 && *first == '0')) {
        return NULL;
    }
    column->scales[row] = 0;
    if (*point == '.') {
        at = add_digits(point + 1, first + DIGITS_MAX + 1, &units);
        if (at == point + 1) {
            return NULL;
        }
        column->scales[row] = (int16_t)(at - point - 1);
    }
    column->units[row] = first != start ? -(int64_t)units : (int64_t)units;
    field_column_set(column, row, VALUE_NUMBER, span_between(start, at));
    return at;
}

__attribute__((noinline)) static const char *read_word(const char *start, struct field_column *column,
                                                       size_t row)
{
    struct span word = span_of(*start == 'n' ? "null" : *start == 't' ? "true" : "false");
    field_column_set(column, row, *start == 'n' ? VALUE_NULL : VALUE_BOOLEAN, word);
    column->scales[row] = -1;
    return memcmp(start, word.data, word.length) == 0 ? start + word.length : NULL;
}

/* Inlined in its caller, it would not have the registers that it needs. */
__attribute__((noinline)) bool json_read_row(const struct json_query *query, struct span text,
                                             const char *readable_end, struct field_column *columns,
                                             size_t row)
{
    if (text.length == 0 || readable_end - text.data < (ptrdiff_t)text.length + OVERRUN_BYTES_MAX) {
        return false;
    }
    const char *end = text.data + text.length;
    const char *at = text.data;
    for (const struct json_piece *piece = query->layouts->first; piece != NULL;) {
        if (!begins_with(at, end, piece)) {
            piece = piece->other;
            continue;
        }
        at += piece->bytes.length;
        if (piece->next == NULL) {
            return at == end;
        }
        struct field_column *column = &columns[piece->slot_plus_one];
        at = *at == '"'   ? read_string(at, end, column, row)
             : *at <= '9' ? read_number(at, column, row)
                          : read_word(at, column, row);
        if (at == NULL || at >= end) {
            return false;
        }
        piece = piece->next;
    }
    return false;
}
