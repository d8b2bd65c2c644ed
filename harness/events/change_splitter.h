/* Gives each change a record of its own, since all that follows takes a record for one event.
 *
 * A message holds several changes if it is Canal's and has several rows, or if it is an update that gives a
 * row another key, and so deletes the old one too. The message goes on byte for byte, and stands for its
 * first change. Each further change follows it at the same offset, with MARK_FURTHER_CHANGE. */
#ifndef EVENTS_CHANGE_SPLITTER_H
#define EVENTS_CHANGE_SPLITTER_H

#include "events/change_reader.h"
#include "spec/contract.h"

/* Zero it and set the first two. */
struct change_splitter {
    const struct contract *contract;
    struct record_sink sink;
    struct change_reader *readers[INPUTS_MAX], *row_readers[INPUTS_MAX];
    struct buffer message;
    struct arena scratch;
};

/* Passes other inputs' records, and those that have been split already, as they are. If no input is a change
 * stream, it is the splitter's own sink. */
struct record_sink change_splitter_input(struct change_splitter *splitter);
void change_splitter_release(struct change_splitter *splitter);

#endif
