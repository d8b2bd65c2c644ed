#include "repair/time_spelling.h"

enum {
    DATE_LENGTH = 10,
    MINUTES_LENGTH = 16,
    SECONDS_LENGTH = 19
};

struct time_spelling time_spelling_of(const struct time_format *format, struct span sample)
{
    struct time_spelling spelling = {*format};
    int64_t time_ms = 0;
    if (format->style != TIME_ISO8601 && format->style != TIME_AUTO) {
        return spelling;
    }
    if (timestamp_parse(&(struct time_format){TIME_ISO8601}, sample, &time_ms)) {
        spelling.model = sample;
    } else if (timestamp_parse(format, sample, &time_ms)) {
        spelling.format.style = TIME_EPOCH_MS;
    } else {
        spelling.model = span_of("1970-01-01T00:00:00Z");
    }
    return spelling;
}

static void imitate(struct buffer *out, const struct time_spelling *spelling, int64_t time_ms)
{
    struct span model = spelling->model;
    size_t length = LESSER(model.length, MINUTES_LENGTH);
    while (length < model.length && strchr(":.,0123456789", model.data[length]) != NULL) {
        length++;
    }
    struct span suffix = span_after(model, length);
    /* A model that names its offset keeps it all year: the instant is right, whatever the season. */
    int64_t offset_ms = zone_period_at(spelling->format.zone, time_ms).offset_ms;
    int64_t local_ms = 0;
    int64_t model_ms = 0;
    const struct time_format utc = {TIME_ISO8601};
    if (suffix.length > 0 && timestamp_parse(&utc, (struct span){model.data, length}, &local_ms) &&
        timestamp_parse(&utc, model, &model_ms)) {
        offset_ms = local_ms - model_ms;
    }
    struct buffer full = {0};
    calendar_write(&full, time_ms + offset_ms, true);
    for (size_t i = 0; i < length; i++) {
        bool is_mark = i == DATE_LENGTH || i == SECONDS_LENGTH;
        buffer_add_char(out, (char)(is_mark ? model.data[i] : i + 1 < full.length ? full.data[i] : '0'));
    }
    /* Many writers leave a fraction of zero out. */
    if (length == SECONDS_LENGTH && time_ms % SECOND_MS != 0) {
        buffer_add(out, (struct span){full.data + SECONDS_LENGTH, strlen(".000")});
    }
    buffer_add(out, suffix);
    buffer_free(&full);
}

bool time_spelling_write(struct buffer *out, const struct time_spelling *spelling, int64_t time_ms)
{
    size_t start = out->length;
    int64_t read_ms = 0;
    if (time_ms < TIME_FIRST_MS || time_ms > TIME_LAST_MS) {
        return false;
    }
    if (spelling->model.data != NULL) {
        imitate(out, spelling, time_ms);
    } else {
        timestamp_write(out, &spelling->format, time_ms);
    }
    return timestamp_parse(&spelling->format, span_after(buffer_span(out), start), &read_ms) &&
           read_ms == time_ms;
}
