/* The settings and the working memory with which a wire format writes a value. */
#ifndef WIRE_VALUE_WRITER_H
#define WIRE_VALUE_WRITER_H

#include "spec/input.h"
#include "wire/value.h"

#define VALUE_WRITER_PAST_LIMITS "the schema has no value within the limits of size and depth"

/* Zero it, and set what you need. */
struct value_writer {
    const struct input *input;             /* gives the format of each time field; may be NULL */
    const struct time_format *time_format; /* of every time, in place of that; may be NULL */
    bool invents;                          /* makes up a value wherever one is missing or does not fit */
    uint64_t noise;                        /* the seed of invented values */
    int64_t time_ms;                       /* an invented time */
    bool ignores_defaults;                 /* invents even where there is a default */
    const char *problem;                   /* after a failure, until the next call */

    /* The format's own. */
    struct buffer path, text;
    struct arena scratch;
    int64_t budget;
    int depth, invented;
    bool is_default;
};

void value_writer_free(struct value_writer *writer);

/* The rest is for the formats. This begins a value of `length` bytes, which stands at this path. */
void value_writer_begin(struct value_writer *writer, struct span path, size_t length);

/* Sets the problem: the value at the writer's path does not fit this type of this format. Returns false. */
bool value_writer_refuse(struct value_writer *writer, const char *title, const char *type,
                         const struct value *value);

/* Noise to make up a value from. Equal values get equal stand-ins. */
uint64_t value_writer_draw(const struct value_writer *writer, const struct value *value);

/* Of the field at the writer's path; NULL if it is not one of the input's times. */
const struct time_format *value_writer_time_format(const struct value_writer *writer);

/* Reads text in that format, or else as ISO 8601. */
MUST_USE bool value_writer_read_time(const struct value_writer *writer, struct span text, int64_t *time_ms);

/* What ISO 8601 text has past its milliseconds, where a second has this many digits. */
int64_t value_writer_past_ms(const struct value *value, int digits);

#endif
