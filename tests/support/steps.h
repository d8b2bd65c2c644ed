/* A whole plan, run into memory. Values are read back with json-c, apart from the product's own codec. */
#ifndef SUPPORT_STEPS_H
#define SUPPORT_STEPS_H

#include "traffic/plan.h"

struct steps {
    struct setup *setup;
    struct plan *plan;
    LIST(struct step) all;
    LIST(struct step) sends;
    struct arena arena;
};

/* 2026-03-01T00:00:00Z, where traffic starts by default. */
#define STEPS_START_MS INT64_C(1772323200000)

/* What `start: now` stands for. */
#define STEPS_NOW_MS INT64_C(1800000000000)

/* Events {id, t (epoch ms), k (the key, 8 of them), n}; one-minute windows; 10 s of lateness. */
extern const char steps_contract[];

/* Fails the test if the texts do not load or plan. NULL stands for the reference pipeline, or steps_contract.
 */
struct steps steps_of(const char *scenario, const char *pipeline, const char *contract);
void steps_free(struct steps *steps);

/* The text of a top-level field of a send's value; NULL if it has none, or is not JSON. */
const char *steps_field(struct steps *steps, const struct step *send, const char *name);
int64_t steps_integer(struct steps *steps, const struct step *send, const char *name);

/* The steps in short: a send is its `id` (or "+" if that is generated), then "!" if it is late on purpose. */
const char *steps_outline(struct steps *steps);

#endif
