/* Which field names an event, and whether its repeats are copies. Deduplicating on the ID of a user or an
 * order would drop real events, so it takes evidence. */
#ifndef INFER_GUESS_ID_H
#define INFER_GUESS_ID_H

#include "infer/draft.h"

/* From the events alone. `given` is the user's choice, or NULL. The draft's time must be set. */
struct draft_id guess_id(const struct draft *draft, const struct sample_column *given);

/* Whether its name is that of something with many events, such as a user. */
bool guess_id_names_entity(const struct sample_column *field);

/* Adds what the samples leave open about the draft's ID to its doubts. */
void guess_id_add_doubts(struct draft *draft);

#endif
