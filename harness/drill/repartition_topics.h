/* The topics through which a pipeline passes records to itself when it re-keys them. Input that it has taken
 * may still wait in one, where records sent later can overtake it:
 *
 *     input --> stage --> repartition topic --> stage --> repartition topic --> window --> results
 *
 * They are known by the names that the engines give them. A transaction's marker takes an offset that not
 * every engine commits, so each repartition topic is read to learn where its last record lies. */
#ifndef DRILL_REPARTITION_TOPICS_H
#define DRILL_REPARTITION_TOPICS_H

#include "capture/topics.h"

struct repartition_topics;

/* Whether an engine would give this name to a repartition topic of this group. */
bool repartition_topics_is_named_for(const char *topic, const char *group);

/* Call it once the pipeline has committed some input, and so has made its topics. There may be none. The
 * arguments must outlive the repartition topics. */
MUST_USE bool repartition_topics_new(struct repartition_topics **out, const struct topics *topics,
                                     const struct settings *settings, struct admin *admin,
                                     struct error *error);

/* The same for the one topic of a chain's later job, which is in every way like one. */
MUST_USE bool repartition_topics_of_chain(struct repartition_topics **out, const struct topics *job,
                                          const struct settings *settings, struct admin *admin,
                                          struct error *error);
void repartition_topics_free(struct repartition_topics *repartitions);

struct text_list repartition_topics_names(const struct repartition_topics *repartitions);

/* Notes where each repartition topic ends now. */
MUST_USE bool repartition_topics_mark(struct repartition_topics *repartitions, struct error *error);

/* Gives a partition on which the group is more than `slack` records short of the mark, or NULL. */
MUST_USE bool repartition_topics_find_lagging(struct repartition_topics *repartitions, int64_t slack,
                                              const struct position **lagging, struct error *error);

/* Whether the group had any offset there, when it was last asked. */
bool repartition_topics_have_commits(const struct repartition_topics *repartitions);

#endif
