/* What redaction does with each field of a record. A field that no rule names is dropped. */
#ifndef REDACT_FIELD_RULES_H
#define REDACT_FIELD_RULES_H

#include "redact/pseudonym.h"
#include "spec/pipeline.h"
#include "wire/value.h"

/* Each keeps more than the one before. */
enum redaction {
    REDACT_UNUSED,   /* numbers and times that the contract only declares go too */
    REDACT_DECLARED, /* those stay, since a pipeline may have read the wrong one */
    REDACT_VALUES,   /* nothing is dropped: unused fields get pseudonyms */
};

enum treatment {
    TREAT_DROP,
    TREAT_UNUSED_TIME, /* dropped if it is a time; else it makes the event malformed, and gets a pseudonym */
    TREAT_PSEUDONYM,
    TREAT_KEEP,   /* the name of a table or of a log file */
    TREAT_WORD,   /* kept if it is a status, or the operation of a change; else it gets a pseudonym */
    TREAT_FIGURE, /* kept if it is a number or a time; else it gets a pseudonym */
};

enum place {
    PLACE_KEY,
    PLACE_VALUE,
    PLACE_HEADER,
    PLACE_KEY_OR_VALUE
};

struct rule {
    enum place place;
    const char *path; /* empty for the whole key or value */
    enum treatment treatment;
    enum field_type type;
    const struct time_format *format;
    bool is_of_envelope; /* of a change, and so for no column of its row that has the same name */
    bool is_in_list;     /* the path leaves out each [] */
};

/* A zeroed one is empty. */
struct rules {
    LIST(struct rule) list;
    bool for_rows;
    bool for_changes;
    struct arena arena;
};

/* Whether the field names an event or a group, or is counted as distinct. */
bool rules_identifies(const struct contract *contract, const struct input *input, int field);
struct rule rules_of_field(const struct contract *contract, const struct input *input, int field,
                           enum redaction redaction);

void rules_for_events(struct rules *rules, const struct contract *contract, const struct input *input,
                      enum redaction redaction);
void rules_for_rows(struct rules *rules, const struct contract *contract, const struct metric *metric,
                    const struct layout *layout, const struct engine *engine, enum redaction redaction);

/* The rules of rows, in this order: a changelog's envelope; each column, in the key or the value, unless its
 * path is NULL; and the columns that hold a word such as a status. */
void rules_begin_rows(struct rules *rules, const struct layout *layout);
void rules_add_column(struct rules *rules, const char *path, struct rule like);
void rules_add_words(struct rules *rules, const struct layout *layout);

/* Whether two paths end in the same name. */
bool rules_have_same_name(const char *a, const char *b);

/* Leaves only the rules that treat a field as one of the others does. */
void rules_keep_shared(struct rules *rules, const struct rules *others);
void rules_free(struct rules *rules);

/* The path may begin with the members of an envelope, such as payload.after. NULL if no rule names it. */
const struct rule *rules_find(const struct rules *rules, enum place place, struct span path);

/* Whether a rule may name something inside the value at this path. */
bool rules_reach_below(const struct rules *rules, enum place place, struct span path);

/* Whether the value at this path is a list that rules name. */
bool rules_name_list(const struct rules *rules, enum place place, struct span path);

/* What a string, number or boolean becomes: absent if it is dropped. It lasts until the next pseudonym. */
struct value rules_apply(const struct rule *rule, struct pseudonyms *pseudonyms, const struct value *value);

#endif
