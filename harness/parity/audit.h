/* What was wrong with the records themselves: the malformed ones, and signs that the contract misdescribes
 * them all. */
#ifndef PARITY_AUDIT_H
#define PARITY_AUDIT_H

#include "codec/event.h"

enum {
    AUDIT_RECORDS_MAX = 1000000
};

struct bad_record {
    enum event_class class;
    int32_t partition;
    int64_t offset;
    uint64_t value_hash;
    const char *name;
    const char *place;
    const char *problem;
};

struct field_audit {
    int64_t present;
    int64_t faulty;
    const char *example; /* the first problem, and the fix that it suggests */
};

/* Zero it and set the contract. */
struct audit {
    const struct contract *contract;
    LIST(struct bad_record) bad_records; /* the first AUDIT_RECORDS_MAX */
    int64_t bad_count;
    struct field_audit fields[FIELDS_MAX + 1]; /* the last is for records with no readable field */
    int64_t records;
    int64_t in_wrong_unit;
    const char *unit_example;
    struct buffer scratch;
    struct arena arena;
};

/* Whether an event needs audit_add. The others are only counted, by the fields that they have. */
bool audit_is_unusual(const struct contract *contract, const struct event *event);
void audit_add_usual(struct audit *audit, int64_t count, const int64_t *present);
void audit_add(struct audit *audit, const struct record *record, const struct event *event);
void audit_free(struct audit *audit);

/* Fails if most records are wrong in one way, which is a mistake in the contract and not in the events. */
MUST_USE bool audit_check_contract(const struct audit *audit, struct error *error);

/* A line for each field that the contract uses and no event has. */
void audit_write_notes(const struct audit *audit, struct buffer *notes);

/* Tells null from empty. */
uint64_t audit_hash_value(struct span value);

#endif
