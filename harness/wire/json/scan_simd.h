/* Stepping over the bytes of a JSON string that need no thought: none is a quote, a backslash, a control or a
 * high byte. Sixteen at a time with SSE2, eight on any little-endian machine, else one. */
#ifndef WIRE_JSON_SCAN_SIMD_H
#define WIRE_JSON_SCAN_SIMD_H

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

static inline const char *json_skip_plain_portably(const char *at, const char *end)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    const uint64_t ones = UINT64_MAX / 255;
    for (uint64_t word = 0; end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        uint64_t special =
            (((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones) | (word - ones * ' ') | word) &
            (ones * 0x80);
        if (special != 0) {
            return at + __builtin_ctzll(special) / 8;
        }
    }
#endif
    while (at < end && *at != '"' && *at != '\\' && (signed char)*at >= ' ') {
        at++;
    }
    return at;
}

#ifdef __SSE2__
/* A bit for each of sixteen bytes. As signed numbers, the high bytes are below the space too. */
static inline unsigned json_find_special(const char *at)
{
    __m128i bytes = _mm_loadu_si128((const void *)at);
    __m128i marks =
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(marks, _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))));
}

/* A bit for each of sixteen bytes that are the same in both. */
static inline uint32_t json_find_same(const char *a, const char *b)
{
    return (uint32_t)_mm_movemask_epi8(
        _mm_cmpeq_epi8(_mm_loadu_si128((const void *)a), _mm_loadu_si128((const void *)b)));
}
#endif

enum {
    JSON_SHORT_BYTES = 1024,
    JSON_SHORT_PADDING = 32
};

/* A dump's payload is full of escapes, and a binary one of high bytes too, in an order that no branch
 * predicts. This checks and unescapes it in one pass, with one branch for each escape. `text` follows the
 * opening quote, and is followed by JSON_SHORT_PADDING zeros; `out` is as large. Gives the closing quote and
 * sets the length, or gives NULL for whatever is less plain: a character past U+007F, a mistake, or the end
 * of the text. */
static inline const char *json_unescape_bytes(const char *text, char *out, size_t *length)
{
#ifdef __SSE2__
    static const unsigned char escaped[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                               ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    const char *begin = out;
    unsigned is_odd = 0;
    for (;;) {
        __m128i bytes = _mm_loadu_si128((const void *)text);
        unsigned special = json_find_special(text) & ~(unsigned)_mm_movemask_epi8(bytes);
        _mm_storeu_si128((void *)out, bytes);
        int plain = __builtin_ctz(special | 1U << 16);
        text += plain;
        out += plain;
        if (special == 0) {
            continue;
        }
        if (*text != '\\') {
            *length = (size_t)(out - begin);
            return *text == '"' && is_odd == 0 ? text : NULL;
        }
        unsigned is_unit = text[1] == 'u';
        unsigned simple = escaped[(unsigned char)text[1]];
        unsigned high = (unsigned char)text[4] - (unsigned)'0';
        unsigned digit = (unsigned char)text[5] - (unsigned)'0';
        unsigned letter = ((unsigned char)text[5] | 0x20U) - 'a';
        unsigned is_ascii = (text[2] == '0') & (text[3] == '0') & (high < 8) & ((digit < 10) | (letter < 6));
        is_odd |= (simple == 0) & ~(is_unit & is_ascii);
        *out++ = (char)(simple | ((0 - is_unit) & (high << 4 | ((digit & 0xf) + 9U * (digit >= 10)))));
        text += 2 + 4 * is_unit;
    }
#else
    (void)text, (void)out, (void)length;
    return NULL;
#endif
}

/* Reads nothing outside the text from `begin` to `end`. */
static inline const char *json_skip_plain(const char *begin, const char *at, const char *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        unsigned special = json_find_special(at);
        if (special != 0) {
            return at + __builtin_ctz(special);
        }
    }
    if (end - begin >= 16) {
        return at + __builtin_ctz((json_find_special(end - 16) | 1U << 16) >> (16 - (end - at)));
    }
#endif
    (void)begin;
    return json_skip_plain_portably(at, end);
}

#endif
