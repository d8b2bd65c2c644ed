/* Which windows and groups to judge. */
#ifndef WORKFLOW_SELECTION_H
#define WORKFLOW_SELECTION_H

#include "capture/capture.h"
#include "workflow/workflow.h"

/* As the user wrote them, since a time's meaning depends on the contract. Each text may be NULL. */
struct selection_request {
    const char *since, *until, *sample;
};

struct selection {
    /* By metric, the range of the starts of its windows: TIME_NONE and INT64_MAX where there is no bound. */
    struct time_range windows[METRICS_MAX];
    int64_t up_to_ms;   /* the time now if --since is a duration; else INT64_MAX */
    int64_t sample_ppm; /* INT64_MAX if not given */
    /* Of `--since last`, whose windows the caller takes from the history. */
    bool is_continuous;
    bool continues;       /* an earlier run has judged something */
    int64_t read_from_ms; /* a Kafka timestamp that the capture must include; INT64_MAX for none */
    struct resume_offsets resume;
    int64_t give_up_ms;
};

bool selection_is_continuous(const struct selection_request *request);

MUST_USE bool selection_read(struct selection *selection, struct workflow *workflow,
                             const struct selection_request *request, const struct contract *contract,
                             struct error *error);

/* Tells the judge which windows and groups were selected. */
void selection_record(const struct selection *selection, const struct contract *contract,
                      struct packet_writer *writer);

#endif
