/* The one way to open a packet: with its setup, and judged within the workflow's resources. */
#ifndef WORKFLOW_JUDGED_PACKET_H
#define WORKFLOW_JUDGED_PACKET_H

#include "workflow/workflow.h"

struct judged_packet {
    struct packet *packet;
    struct setup *setup;
    struct judgement *judgement;
    struct ledger *ledger; /* optional, for judging to take over: see analysis_read_input */
};

/* Which YAML files a packet is read by. */
enum definitions {
    DEFINITIONS_NONE, /* no setup is loaded */
    DEFINITIONS_RECORDED,
    DEFINITIONS_REPLACED,         /* by the workflow's contract, pipeline and overrides, where it has them */
    DEFINITIONS_RECORDED_PIPELINE /* the same, but with the recorded pipeline and no scenario */
};

/* Borrows from the workflow and the packet. */
struct setup_request judged_packet_request(struct workflow *workflow, const struct packet *packet,
                                           enum definitions definitions);

/* Loads by DEFINITIONS_REPLACED, and judges. Close the packet even if this fails. */
MUST_USE bool judged_packet_open(struct judged_packet *judged, struct workflow *workflow, const char *path,
                                 struct error *error);

/* The same in two steps, since judging is most of the work. */
MUST_USE bool judged_packet_load(struct judged_packet *judged, struct workflow *workflow, const char *path,
                                 enum definitions definitions, struct error *error);
MUST_USE bool judged_packet_judge(struct judged_packet *judged, struct workflow *workflow,
                                  struct error *error);
void judged_packet_close(struct judged_packet *judged);

/* Adds the answers of the queries that ran to a packet that this process has written. */
MUST_USE bool judged_packet_keep_answers(const struct judged_packet *judged, struct error *error);

/* Fails for a packet in which a baseline stands in for the events. */
MUST_USE bool judged_packet_require_events(const struct packet *packet, struct error *error);

/* The index of the metric of that name, or an error that offers the nearest. */
MUST_USE bool judged_packet_find_metric(const struct contract *contract, const char *flag, struct span name,
                                        int *metric, struct error *error);

/* The same for --metric. Gives -1 if the name is NULL. */
MUST_USE bool judged_packet_choose_metric(const struct judged_packet *judged, const char *name, int *metric,
                                          struct error *error);

#endif
