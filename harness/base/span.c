#include "base/span.h"

#include <ctype.h>
#include <strings.h>

#include "base/memory.h"

bool span_is_folded(struct span span, const char *text)
{
    return span.length == strlen(text) &&
           (span.length == 0 || strncasecmp(span.data, text, span.length) == 0);
}

bool span_starts(struct span span, const char *prefix)
{
    size_t length = strlen(prefix);
    return span.length >= length &&
           span_equal((struct span){span.data, length}, (struct span){prefix, length});
}

bool span_contains(struct span span, struct span part)
{
    return part.length == 0 ||
           (span.length > 0 && memmem(span.data, span.length, part.data, part.length) != NULL);
}

int span_compare(struct span a, struct span b)
{
    size_t shared = LESSER(a.length, b.length);
    int order = shared == 0 ? 0 : memcmp(a.data, b.data, shared);
    return order != 0 ? order : ORDER(a.length, b.length);
}

struct span span_trim(struct span span)
{
    while (span.length > 0 && isspace((unsigned char)span.data[0])) {
        span = span_after(span, 1);
    }
    while (span.length > 0 && isspace((unsigned char)span.data[span.length - 1])) {
        span.length--;
    }
    return span;
}

struct span span_split(struct span *rest, char separator)
{
    struct span piece = *rest;
    const char *found = rest->length == 0 ? NULL : memchr(rest->data, separator, rest->length);
    if (found == NULL) {
        *rest = (struct span){0};
        return piece;
    }
    piece.length = (size_t)(found - piece.data);
    *rest = span_after(*rest, piece.length + 1);
    return piece;
}

bool span_to_integer(struct span span, int64_t *out)
{
    bool negative = span.length > 0 && span.data[0] == '-';
    size_t at = negative || (span.length > 0 && span.data[0] == '+') ? 1 : 0;
    if (at == span.length) {
        return false;
    }
    int64_t value = 0;
    for (; at < span.length; at++) {
        int digit = span.data[at] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value)) {
            return false;
        }
    }
    *out = value;
    return true;
}
