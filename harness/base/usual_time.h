/* The two spellings of a time that nearly all events have, read by position: 2026-03-01T10:00:00Z and
 * 2026-03-01T10:00:00.123Z. */
#ifndef BASE_USUAL_TIME_H
#define BASE_USUAL_TIME_H

#include <endian.h>

#include "base/calendar.h"

/* The date and hour of the last time, which most of the next ones share. Zeroed, there was none. */
struct usual_hour {
    char text[sizeof "2026-03-01T10" - 1];
    bool is_known;
    int64_t start_ms;
};

/* Eight bytes against a form in which 0 stands for any digit. Each byte of the result is its digit and the
 * next one as a number. */
ALWAYS_INLINE uint64_t usual_time_read_form(const char *at, const char *form, uint64_t digit_bytes,
                                            uint64_t *wrong)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word = 0;
    uint64_t expected = 0;
    memcpy(&word, at, sizeof word);
    memcpy(&expected, form, sizeof expected);
    word = le64toh(word ^ expected);
    *wrong |= (word & ~digit_bytes) | ((word | (word + ones * 6)) & ones * 0xf0);
    return word * 10 + (word >> 8);
}

static inline int usual_time_pair_at(uint64_t pairs, int byte)
{
    return (int)(pairs >> 8 * byte & 0xff);
}

static inline bool usual_time_read_hour(struct usual_hour *hour, const char *text)
{
    uint64_t wrong = 0;
    uint64_t head = usual_time_read_form(text, "0000-00-", 0x00ffff00ffffffff, &wrong);
    uint64_t middle = usual_time_read_form(text + 8, "00T00:00", 0xffff00ffff00ffff, &wrong);
    struct civil civil = {.year = usual_time_pair_at(head, 0) * 100 + usual_time_pair_at(head, 2),
                          .month = usual_time_pair_at(head, 5),
                          .day = usual_time_pair_at(middle, 0),
                          .hour = usual_time_pair_at(middle, 3)};
    memcpy(hour->text, text, sizeof hour->text);
    hour->is_known = wrong == 0 && calendar_join(&civil, &hour->start_ms);
    return hour->is_known;
}

/* False for any other spelling, for a leap second, and for what is no time. */
ALWAYS_INLINE bool usual_time_parse(struct usual_hour *hour, struct span text, int64_t *time_ms)
{
    bool has_fraction = text.length == 24;
    if ((!has_fraction && text.length != 20) ||
        (!(hour->is_known && span_ends_equal(hour->text, text.data, sizeof hour->text, 8)) &&
         !usual_time_read_hour(hour, text.data))) {
        return false;
    }
    uint64_t wrong = 0;
    uint64_t middle = usual_time_read_form(text.data + 11, "00:00:00", 0xffff00ffff00ffff, &wrong);
    int64_t millisecond = 0;
    if (has_fraction) {
        uint64_t tail = usual_time_read_form(text.data + 16, ":00.000Z", 0x00ffffff00ffff00, &wrong);
        millisecond = usual_time_pair_at(tail, 4) * 10 + (text.data[22] - '0');
    } else {
        wrong |= text.data[19] != 'Z';
    }
    int minute = usual_time_pair_at(middle, 3);
    int second = usual_time_pair_at(middle, 6);
    *time_ms = hour->start_ms + minute * MINUTE_MS + second * SECOND_MS + millisecond;
    return wrong == 0 && minute < 60 && second < 60;
}

#endif
