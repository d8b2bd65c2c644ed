/* What was wrong with the records themselves: the malformed ones, and signs that the contract misdescribes
 * them all. */
#ifndef RECOMPUTE_RECORD_PROBLEMS_H
#define RECOMPUTE_RECORD_PROBLEMS_H

#include "events/change_stream.h"
#include "recompute/change_summary.h"

enum {
    RECORD_PROBLEMS_RECORDS_MAX = 1000000
};

struct bad_record {
    enum event_class class;
    int32_t partition;
    int64_t offset;
    uint32_t input;
    int64_t ordinal, position; /* as an entry's */
    const char *name;
    const char *place;
    const char *problem;
};

/* Of all inputs, in arrival order: the first RECORD_PROBLEMS_RECORDS_MAX of each. */
struct bad_records {
    struct bad_record *items;
    size_t count, capacity;
};

struct field_problems {
    int64_t present;
    int64_t faulty;
    const char *example; /* the first problem, and the fix that it suggests */
};

/* Well-formed events that lack something. */
struct events_lacking {
    int64_t count;
    const char *example;
};

/* One input's. Zero it and set the first two. */
struct record_problems {
    const struct input *input;
    struct bad_records *bad_records;
    int64_t bad_count;
    const char *first_problem;
    struct field_problems fields[FIELDS_MAX + 1]; /* the last is for records with no readable field */
    int64_t records;
    int64_t in_wrong_unit;
    const char *unit_example;
    struct events_lacking without_dedup_key, with_part_of_dedup_key;
    struct events_lacking without_lookup_row[64]; /* for each lookup */
    struct change_stream changes;
    struct change_summary change_summary;
    const char *wrapped_field; /* that is there, but inside a union of Avro's JSON encoding */
    struct buffer scratch;
    struct arena arena;
};

/* Seconds read as milliseconds parse well enough, but put today's events in January 1970. */
static inline bool record_problems_doubts_unit(const struct input *input, int64_t time_ms)
{
    return time_ms >= 0 && time_ms <= 100 * DAY_MS && timestamp_is_number(&input->fields[input->time].format);
}

/* Whether an event needs record_problems_add, which takes a sample of the others too. The rest are only
 * counted, by the fields that they have. */
bool record_problems_is_unusual(const struct input *input, const struct event *event);
void record_problems_add_usual(struct record_problems *problems, int64_t count, const int64_t *present);
void record_problems_add(struct record_problems *problems, int64_t ordinal, int64_t position,
                         const struct record *record, const struct event *event);
void record_problems_free(struct record_problems *problems);

/* Fails if most records are wrong in one way, which is a mistake in the contract and not in the events. */
MUST_USE bool record_problems_check_contract(const struct record_problems *problems, struct error *error);

/* A line for each field that the contract uses and no event has, for lookups that miss, and for events with
 * no deduplication key. */
void record_problems_write_notes(const struct record_problems *problems, struct buffer *notes);

#endif
