/* Faults, as a chain of stages that sends pass through. A kind of fault is one file, and one row of
 * drill/faults/registry.c. The file is in traffic/faults/ if the fault only changes the plan, and in
 * drill/faults/ if it also acts on the pipeline or the cluster. The chain owns the timing: a kind only says
 * what to do at the beginning of its span, to each send within it, and at its end. */
#ifndef TRAFFIC_FAULT_H
#define TRAFFIC_FAULT_H

#include "base/random.h"
#include "traffic/plan_state.h"

/* A kind's own state is a struct that begins with this one. */
struct fault {
    const struct fault_kind *kind;
    struct plan_state *plan;
    struct input_plan *from; /* the input that it is aimed at; NULL for all */
    struct fault *next;      /* in the chain */
    size_t index;            /* in the scenario */
    int64_t at_ms;           /* from the start of the traffic */
    int64_t for_ms;          /* 0 for a fault of one moment; FOR_THE_REST to the end of the traffic */
    int64_t partition;       /* PARTITION_NONE for any */
    int64_t lingers_ms;      /* how long after its span it still keeps the pipeline's watermark apart from the
                                traffic's time */
    int64_t timer_ms;        /* the event time at which to call `on_timer`, once; TIME_NONE for none */
    bool moves_watermark;    /* so events near its span are no fair test of the allowed lateness */
    bool irreversible;
    bool begun, ended;
    int64_t hits;
    const char *note;
    const struct node *item; /* of the scenario's `faults`, or as if it were */
    const char *drawn;       /* its options, if `random` chose them */
    struct random random;    /* a stream of its own */
};

#define FOR_THE_REST (TIME_LAST_MS - TIME_FIRST_MS)

/* A fault's place in the chain: each sees the sends that those before it change or add. */
enum fault_order {
    ORDER_MULTIPLIES,
    ORDER_REWRITES,
    ORDER_DELAYS,
    ORDER_ADDS,
    ORDER_HOLDS,
    ORDER_WATCHES,
    ORDER_FOLLOWS /* it sends edge cases once the traffic and the other faults are over: see edges/run.h */
};

struct draw;
struct disruption_method;

/* Any function may be NULL. Without `begin` or `end`, the chain announces that moment itself. */
struct fault_kind {
    const char *name;
    const char *summary;
    const struct key *keys;
    size_t size; /* of its state */
    enum fault_order order;
    bool pauses;
    bool crashes;             /* it ends the pipeline, so it has missed if the pipeline lives on */
    const char *no_hits_note; /* the note for one that began, and hit nothing */
    void (*prepare)(struct fault *fault); /* sets defaults, before the keys are read */
    /* After the keys are read. Gives the reason why it cannot apply to the contract, or NULL. */
    const char *(*fit)(struct fault *fault);
    bool (*begin)(struct fault *fault, struct error *error);
    /* Sees every send until the fault has ended, and forwards those that go on. */
    bool (*take)(struct fault *fault, const struct step *send, struct error *error);
    bool (*on_timer)(struct fault *fault, struct error *error); /* see timer_ms */
    bool (*end)(struct fault *fault, struct error *error);
    void (*release)(struct fault *fault);

    /* For `random`. By default it draws only kinds that a correct pipeline passes on any cluster. */
    bool is_drawn;
    bool needs_whole_window;         /* in its `for` */
    void (*draw)(struct draw *draw); /* adds its options beyond `at` and `for` */

    const struct disruption_method *disruption; /* NULL if it only changes the plan */
};

/* Ends with NULL. It is defined above this layer, since some kinds need a running drill. */
extern const struct fault_kind *const fault_kinds[];

/* NULL if there is none; the second then sets the reader's error. */
const struct fault_kind *fault_kind_named(struct span name);
const struct fault_kind *fault_read_kind(const struct node *name, struct reader *reader);

/* Rows for a kind's table. The reader's context is the fault. */
key_reader read_fault_input;
key_reader read_fault_partition;
key_reader read_fault_field; /* int: a field of its input; if it has none, the first with that field becomes
                                its input */
#define FAULT_KEY_INPUT                                                                                      \
    {                                                                                                        \
        "input", read_fault_input, offsetof(struct fault, from), "the only input that it is aimed at"        \
    }
#define FAULT_KEY_AT                                                                                         \
    {                                                                                                        \
        "at", read_duration, offsetof(struct fault, at_ms), "when it begins, in event time from the start"   \
    }
#define FAULT_KEY_FOR                                                                                        \
    {                                                                                                        \
        "for", read_duration, offsetof(struct fault, for_ms),                                                \
            "how much event time it lasts; to the end by default"                                            \
    }
#define FAULT_KEY_PARTITION(help)                                                                            \
    {                                                                                                        \
        "partition", read_fault_partition, offsetof(struct fault, partition), help,                          \
            .most = PARTITION_NUMBER_MAX                                                                     \
    }

/* Reads one item of a scenario's `faults` into the reader's arena. */
MUST_USE bool fault_read(struct fault **out, struct plan_state *plan, const struct node *item,
                         struct reader *reader);

/* Gives a send to this fault and those after it; NULL is the end of the chain. */
MUST_USE bool fault_deliver(struct fault *fault, struct plan_state *plan, const struct step *send,
                            struct error *error);
MUST_USE bool fault_forward(struct fault *fault, const struct step *send, struct error *error);

/* Tells the driver that the fault has begun or ended. Its `begin` and `end` choose the moment. */
MUST_USE bool fault_announce(struct fault *fault, enum step_kind kind, struct error *error);

/* The input that it is aimed at, or else the first. */
struct input_plan *fault_first_input(const struct fault *fault);

bool fault_aims_at_input(const struct fault *fault, size_t input);

/* Whether the send is of its input, and on its partition. */
bool fault_aims_at(const struct fault *fault, const struct step *send);

/* Whether some input that it is aimed at has a dedup key. */
bool fault_meets_dedup(const struct fault *fault);

/* A fresh event on its partition that counts, of an input that it is aimed at and that the metric reads. */
MUST_USE bool fault_make(struct fault *fault, int64_t time_ms, int metric, struct step *send,
                         struct error *error);

/* Whether it has begun, and is aimed at the send. */
bool fault_covers(const struct fault *fault, const struct step *send);

/* Sets its bit on the send. */
void fault_touch(const struct fault *fault, struct step *send);

/* Adds the send to its hits if the event counts, and is of its input. */
MUST_USE bool fault_count(struct fault *fault, const struct step *send, struct error *error);

/* Both of those. */
MUST_USE bool fault_hit(struct fault *fault, struct step *send, struct error *error);

/* Sets its bit on the send, and marks it as late on purpose. */
void fault_delay(const struct fault *fault, struct step *send);

#endif
