/* What the faults that send edge cases share. Such a fault follows the ordinary traffic, and sends its cases
 * one after another. Event time leaps ahead before each, so that a case has its windows to itself:
 *
 *     traffic ... | sync, leap | negative amounts | sync, leap | zeros | ... | closing events
 *
 * So a cell can hold nothing but negative amounts, whatever the contract groups by, and a wrong cell tells
 * which case the pipeline got wrong. */
#ifndef TRAFFIC_EDGES_RUN_H
#define TRAFFIC_EDGES_RUN_H

#include "traffic/edges/field_use.h"
#include "traffic/edges/respell.h"
#include "traffic/fault.h"

/* An event that is still being changed. It lasts until the next case begins. */
struct edge_event {
    struct input_plan *from;
    struct value *values; /* by field; VALUE_ABSENT leaves one out */
    int64_t time_ms;
    int32_t partition; /* where it goes while it has the key below; another key goes where that belongs */
    struct span key;
    struct respelling respelling;
    const char
        *bytes; /* in place of its value; "+" at the start puts the rest after the value. May be NULL */
    bool is_malformed;
    bool is_version; /* of an event that the pipeline has taken */
    bool may_be_late;
};

/* The events of one metric on one partition. They share their groups, and so fill one cell. */
struct edge_source {
    int metric;
    int32_t partition;
    const struct value *first; /* the values of the first; NULL until that is made */
};

/* A kind's own state is a struct that begins with this one. */
struct edge_run {
    struct fault fault;
    unsigned kinds; /* a bit for each that the scenario names; all of them if it names none */
    unsigned uses[INPUTS_MAX][FIELDS_MAX];
    /* Of the case that is being sent. */
    struct input_plan *from;
    const char *label;
    LIST(struct edge_source) sources;
    int64_t start_ms;
    int64_t room_ms; /* no window ends, and no ID is forgotten, within this of the start */
    int64_t serial;
    struct interner dedup_keys;
    LIST(int32_t) key_partitions; /* where each of those first came */
    struct buffer bytes[2];
    struct arena arena;
};

key_reader read_edge_kinds;
#define EDGE_KEY_KINDS(names)                                                                                \
    {                                                                                                        \
        "kinds", read_edge_kinds, offsetof(struct edge_run, kinds),                                          \
            "the kinds of cases to send; all by default", .choices = (names)                                 \
    }

/* For a struct fault_kind. Its `fit` calls edge_fit first, and its `end` sends the cases between edge_open
 * and edge_close. */
void edge_prepare(struct fault *fault);
bool edge_begin(struct fault *fault, struct error *error);
void edge_release(struct fault *fault);
const char *edge_fit(struct edge_run *run);
MUST_USE bool edge_open(struct edge_run *run, struct error *error);
MUST_USE bool edge_close(struct edge_run *run, struct error *error);

static inline bool edge_wants(const struct edge_run *run, unsigned kind)
{
    return run->kinds == 0 || (run->kinds >> kind & 1) != 0;
}

static inline unsigned edge_use(const struct edge_run *run, const struct input_plan *from, int field)
{
    return run->uses[from->input->index][field];
}

/* With the hints that the input's schema adds. */
static inline const struct field *edge_field(const struct input_plan *from, int field)
{
    return &generator_input(from->generator)->fields[field];
}

/* Whether the input's schema lets a record have this value, and under `is_exact`, in this very spelling. */
bool edge_can_hold(struct input_plan *from, int field, const struct value *value, bool is_exact);

/* Begins a case in the first windows that no event has been sent to. A failure there is reported with the
 * label and the advice, which may be NULL. Other inputs get ordinary events, so that joins have partners. */
MUST_USE bool edge_case_begin(struct edge_run *run, struct input_plan *from, const char *label,
                              const char *advice, struct error *error);

/* Moves the case's start ahead. */
void edge_leap(struct edge_run *run, int64_t time_ms);

/* The first time after the case's start at which any window begins or ends. */
int64_t edge_next_boundary_ms(const struct edge_run *run);

/* Times near the case's start, each another as far as there is room. */
int64_t edge_next_time_ms(struct edge_run *run);

/* A fresh event that counts. */
MUST_USE bool edge_make(struct edge_run *run, struct edge_source *source, int64_t time_ms,
                        struct edge_event *event, struct error *error);

/* Its values alone, sharing no groups. Unless it `must_count`, the filters may refuse it. */
MUST_USE bool edge_draw(struct edge_run *run, const struct event_request *request, struct edge_event *event,
                        struct step *send, struct error *error);
struct edge_event edge_copy(struct edge_run *run, const struct edge_event *event);
void edge_set_time(struct edge_run *run, struct edge_event *event, int64_t time_ms);
struct value edge_number(struct arena *arena, struct decimal number);

/* Sends nothing if the record would not say what the event does, as where a local time occurs twice; or if by
 * chance it is a duplicate of one on another partition, so that a race would decide which counts. */
MUST_USE bool edge_send(struct edge_run *run, const struct edge_event *event, struct error *error);

/* An ordinary event of this time for each metric, on every partition of every input. */
MUST_USE bool edge_send_everywhere(struct edge_run *run, int64_t time_ms, bool may_be_late,
                                   struct error *error);

/* Closes the case's windows, and any within `reach_ms` after them, with ordinary events. A pipeline that dies
 * as it publishes them then does so before the next case. */
MUST_USE bool edge_close_windows(struct edge_run *run, int64_t reach_ms, struct error *error);

MUST_USE bool edge_sync(struct edge_run *run, struct error *error);

/* Kills the pipeline as soon as it has taken all that was sent, and starts it again. With `sends_meanwhile`,
 * events are waiting for it then. */
MUST_USE bool edge_restart(struct edge_run *run, bool sends_meanwhile, struct error *error);
#define EDGE_CANNOT_RESTART "the pipeline was not started by the drill, and has no `restart:` command"

#endif
