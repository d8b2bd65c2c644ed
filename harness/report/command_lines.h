/* The commands that reports offer, quoted for a shell. Each runs as it is, or says what to fill in. */
#ifndef REPORT_COMMAND_LINES_H
#define REPORT_COMMAND_LINES_H

#include "judge/judgement.h"

/* `paritydrill VERB PACKET`. */
const char *command_line_for_packet(struct arena *arena, const struct judgement *judgement, const char *verb);

struct replay_line {
    const char *command; /* NULL if the packet cannot be replayed */
    const char *note;    /* why not, what to fill in, or what a flag allows; may be NULL */
};

struct replay_line command_line_for_replay(struct arena *arena, const struct judgement *judgement);

/* These give flags, each after a space. One that a command line cannot carry is left out, so that the command
 * prints more and never less. */
const char *command_line_select_metric(struct arena *arena, const struct metric *metric);
const char *command_line_select_cell(struct arena *arena, const struct metric *metric, struct cell_key key);

#endif
