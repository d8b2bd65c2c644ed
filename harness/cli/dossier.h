/* A packet that a command was given, opened and judged. */
#ifndef CLI_DOSSIER_H
#define CLI_DOSSIER_H

#include "checks/judgement.h"
#include "cli/command.h"

extern const struct flag definition_flags[]; /* --contract, --pipeline */

struct dossier {
    struct packet *packet;
    struct setup *setup;
    struct judgement *judgement;
};

/* The packet's own setup, but for what --contract, --pipeline and --set replace. It borrows from both. */
struct setup_request dossier_request(struct invocation *invocation, const struct packet *packet);

/* Close the dossier whether this succeeds or not. */
MUST_USE bool dossier_open(struct dossier *dossier, struct invocation *invocation, const char *path,
                           struct error *error);
void dossier_close(struct dossier *dossier);

/* Fails for a packet in which a baseline stands in for the events. */
MUST_USE bool dossier_require_events(const struct packet *packet, struct error *error);

/* The index of the metric of that name, or an error that offers the nearest. */
MUST_USE bool dossier_find_metric(const struct contract *contract, const char *flag, struct span name,
                                  int *metric, struct error *error);

/* Reads --metric; -1 if it was not given. */
MUST_USE bool dossier_chosen_metric(const struct dossier *dossier, const struct invocation *invocation,
                                    int *metric, struct error *error);

#endif
