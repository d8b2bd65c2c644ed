/* Draws the fields of one input's events: by their hints, from their partners, or fresh. */
#ifndef TRAFFIC_FIELD_DRAW_H
#define TRAFFIC_FIELD_DRAW_H

#include "events/field_tree.h"
#include "traffic/field_values.h"
#include "traffic/generator.h"

struct field_draw {
    const struct contract *contract; /* with the hints that the events' schemas give */
    const struct input *input;       /* that contract's */
    struct partners_list *partners;
    struct random random;
    uint64_t serial;
    int key_field;
    int unique_field; /* what makes a dedup key unique where the ID is no part of it */
    bool uuid_ids;    /* as in the contract's example */
    int64_t rest_ms;  /* for how long a name or a key falls silent at a time; 0 if they never do */
    /* A row of fields for each metric, then one that is for none. */
    struct field_values *value_sets;
    const struct field_node *tree; /* NULL if no field is in a list */
    struct value *values; /* of the event that was drawn last; a field in a list has the whole list */
    struct buffer element_text;
    struct buffer *texts;
    struct arena arena;
};

/* Free it even if this fails. */
MUST_USE bool field_draw_open(struct field_draw *draw, const struct setup *setup, const struct input *input,
                              struct partners_list *partners, struct error *error);
void field_draw_free(struct field_draw *draw);

/* Gives the key field enough values for so many partitions. */
MUST_USE bool field_draw_fit(struct field_draw *draw, int64_t partitions, struct error *error);

/* Whether no two events share a value of the field. */
bool field_draw_is_unique(const struct field_draw *draw, int field);

/* All the values that its hints allow. */
const struct field_values *field_draw_values(const struct field_draw *draw, int field);

/* A number below `size`, for a value of the field that is not silent at this time. */
uint64_t field_draw_index(struct field_draw *draw, int field, uint64_t size, int64_t time_ms);

/* Fills `values`, but for what the request fixes; field_draw_fix then sets those. */
void field_draw_event(struct field_draw *draw, const struct event_request *request, int64_t time_ms);
void field_draw_fix(struct field_draw *draw, const struct event_request *request);

/* What one call of field_draw_event is drawing. */
struct drawn_event {
    const struct event_request *request;
    size_t target;
    int64_t time_ms;
    bool has_partner; /* the request's has been put in a list */
};

/* One value of the field, which may live in `text`. */
struct value field_draw_value(struct field_draw *draw, const struct drawn_event *event, int field,
                              struct buffer *text);

/* A partner's value as the field that refers to it holds it. */
struct value field_draw_as_reference(const struct field_draw *draw, int field, struct value value);

#endif
