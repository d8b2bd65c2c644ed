/* A started pipeline's log, followed as it grows and copied into the packet with no secret in it. */
#ifndef DRILL_TRANSCRIPT_H
#define DRILL_TRANSCRIPT_H

#include "kafka/settings.h"
#include "packet/writer.h"

/* Is shown each line, NUL-terminated, before it is redacted. */
struct line_watcher {
    void (*see)(void *context, const char *line);
    void *context;
};

struct transcript;

/* The file need not exist yet. */
struct transcript *transcript_new(const char *path, const struct settings *settings,
                                  struct packet_writer *writer, struct line_watcher watcher);

/* Copies what is left, so the pipeline should have ended. */
void transcript_free(struct transcript *transcript);

/* Takes the whole lines that were written since the last call. With `ended`, an unfinished last one too. */
void transcript_follow(struct transcript *transcript, bool ended);

/* The last lines but for JVM stack frames, safe for a terminal. */
const char *transcript_tail(const struct transcript *transcript, struct arena *arena);

#endif
