/* The records of a change stream: Debezium's, Maxwell's and Canal's. */
#ifndef WIRE_CHANGELOG_H
#define WIRE_CHANGELOG_H

#include "wire/json/scan.h"

enum change_kind {
    CHANGE_SET,
    CHANGE_DELETE,
    CHANGE_REPLACED, /* the row as it was before an update */
    CHANGE_TRUNCATE,
};

struct change {
    enum change_kind kind;
    /* As JSON. A row that goes away may have only its primary key, or be null: the Kafka key names it. */
    struct span row;
    bool lacks_old_row; /* it is set by an update that does not say what it was */
};

struct change_list {
    struct change *items;
    size_t count;
    size_t capacity;
};

/* Sets the changes that the record holds, which for a control record are none. `schema` is Kafka Connect's,
 * and may be absent; each row is given with its part of it. False if the record is of no change stream. */
bool changelog_read(struct change_list *changes, const struct value *record, const struct value *schema,
                    struct arena *scratch);

/* Whether it is a value of `op` or `type` that changelog_read knows. */
bool changelog_is_operation(struct span word);

/* Whether it is a `type` of Maxwell's or Canal's that changes no row. */
bool changelog_is_control(struct span type);

/* Rows with no envelope, marked by `__op` or `__deleted`. */
#define CHANGELOG_FLATTENED "flattened Debezium"

/* "Debezium", CHANGELOG_FLATTENED, "Maxwell" or "Canal" if the record is plainly that tool's, else NULL. It
 * is stricter than changelog_read, since an ordinary event may well have a `type` and `data`. */
const char *changelog_name_format(const struct value *record, struct arena *scratch);

#endif
