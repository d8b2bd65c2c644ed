/* Borrowed bytes, not NUL-terminated. A NULL `data` is Kafka's null, which differs from empty. */
#ifndef BASE_SPAN_H
#define BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* For the few small functions that every record passes through, where a call costs more than their work. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct span {
    const char *data;
    size_t length;
};

/* Arguments for "%.*s". The short form is for quoting a user's value in a message. */
#define SPAN_ARGS(span) (int)(span).length, (span).data != NULL ? (span).data : ""
#define SPAN_SHORT(span)                                                                                     \
    (int)((span).length < 160 ? (span).length : 160), (span).data != NULL ? (span).data : ""

static inline struct span span_of(const char *text)
{
    return (struct span){text, text == NULL ? 0 : strlen(text)};
}

static inline struct span span_between(const char *begin, const char *end)
{
    return (struct span){begin, (size_t)(end - begin)};
}

static inline struct span span_after(struct span span, size_t skipped)
{
    return (struct span){span.data + skipped, span.length - skipped};
}

/* Whether the first and the last `step` bytes agree. Requires step <= length. */
ALWAYS_INLINE bool span_ends_equal(const char *a, const char *b, size_t length, size_t step)
{
    return memcmp(a, b, step) == 0 && memcmp(a + length - step, b + length - step, step) == 0;
}

/* Names and keys are short, and comparisons of a fixed size compile to a few loads in place of a call. */
ALWAYS_INLINE bool span_equal(struct span a, struct span b)
{
    size_t length = a.length;
    if (length != b.length || length == 0) {
        return length == b.length;
    }
    if (__builtin_constant_p(length) || length > 32) {
        return memcmp(a.data, b.data, length) == 0;
    }
    if (length < 4) {
        return a.data[length / 2] == b.data[length / 2] && span_ends_equal(a.data, b.data, length, 1);
    }
    return length > 16   ? span_ends_equal(a.data, b.data, length, 16)
           : length >= 8 ? span_ends_equal(a.data, b.data, length, 8)
                         : span_ends_equal(a.data, b.data, length, 4);
}

enum {
    SPAN_WORDS_BYTES = 16
};

/* Two words that tell it from every other span of its length. False if it is longer than they are. */
ALWAYS_INLINE bool span_to_words(struct span span, uint64_t words[2])
{
    const char *end = span.data + span.length;
    uint32_t halves[2] = {0};
    if (span.length >= 8) {
        memcpy(&words[0], span.data, 8);
        memcpy(&words[1], end - 8, 8);
        return span.length <= SPAN_WORDS_BYTES;
    }
    if (span.length >= 4) {
        memcpy(&halves[0], span.data, 4);
        memcpy(&halves[1], end - 4, 4);
    } else if (span.length > 0) {
        halves[0] = (unsigned char)span.data[0] | (uint32_t)(unsigned char)span.data[span.length / 2] << 8;
        halves[1] = (unsigned char)end[-1];
    }
    words[0] = halves[0];
    words[1] = halves[1];
    return true;
}

static inline bool span_is(struct span span, const char *text)
{
    return span_equal(span, span_of(text));
}

/* Ignores ASCII case. */
bool span_is_folded(struct span span, const char *text);
bool span_starts(struct span span, const char *prefix);
bool span_contains(struct span span, struct span part);
int span_compare(struct span a, struct span b);
struct span span_trim(struct span span);

/* Takes what precedes the next separator off `rest`. After the last piece, rest->data is NULL. */
struct span span_split(struct span *rest, char separator);

/* True if the whole span is a decimal integer that fits. */
bool span_to_integer(struct span span, int64_t *out);

/* 64 bits, for tables; base/hash.h has the longer one. */
uint64_t span_hash(struct span span);

#endif
