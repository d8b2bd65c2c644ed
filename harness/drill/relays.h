/* The topics through which a pipeline passes records to itself when it re-keys them. Input that it has taken
 * may still wait in one, where records sent later can overtake it:
 *
 *     input --> stage --> relay --> stage --> relay --> window --> results
 *
 * They are known by the names that the engines give them. A transaction's marker takes an offset that not
 * every engine commits, so each relay is read to learn where its last record lies. */
#ifndef DRILL_RELAYS_H
#define DRILL_RELAYS_H

#include "drill/topics.h"

struct relays;

/* Whether an engine would give this name to a repartition topic of this group. */
bool relays_is_named_for(const char *topic, const char *group);

/* Call it once the pipeline has committed some input, and so has made its topics. There may be none. The
 * arguments must outlive the relays. */
MUST_USE bool relays_new(struct relays **out, const struct topics *topics, const struct settings *settings,
                         struct admin *admin, struct error *error);
void relays_free(struct relays *relays);

struct text_list relays_names(const struct relays *relays);

/* Notes where each relay ends now. */
MUST_USE bool relays_mark(struct relays *relays, struct error *error);

/* Gives a partition on which the group is more than `slack` records short of the mark, or NULL. */
MUST_USE bool relays_find_lagging(struct relays *relays, int64_t slack, const struct position **lagging,
                                  struct error *error);

#endif
