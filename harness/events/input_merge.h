/* Puts records that were read one input after another into one order of arrival.
 *
 * Each input keeps its own order. Between inputs, records go by Kafka timestamp if all have one, and else by
 * event time; of two at the same time, that of the input listed first comes first. */
#ifndef EVENTS_INPUT_MERGE_H
#define EVENTS_INPUT_MERGE_H

#include "spec/setup.h"
#include "wire/record.h"

struct input_merge;

/* With one input, records go straight to the sink. Else they wait for input_merge_drain. */
struct input_merge *input_merge_new(const struct setup *setup, struct record_sink sink);
void input_merge_free(struct input_merge *merge);

/* Takes that input's records in their order, and sets their `input`. */
struct record_sink input_merge_sink(struct input_merge *merge, size_t input);
MUST_USE bool input_merge_drain(struct input_merge *merge, struct error *error);

#endif
