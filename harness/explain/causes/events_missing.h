/* What is said of absent events, in a cell and in a query's row alike. */
#ifndef EXPLAIN_CAUSES_EVENTS_MISSING_H
#define EXPLAIN_CAUSES_EVENTS_MISSING_H

#define STOPPED_OBJECTION                                                                                    \
    "; no later event of the same partition is seen to be counted, as when the job has stopped or the "      \
    "results were read too early"

#define DEAD_LETTER_REMEDY                                                                                   \
    "Read the reason in these dead letters. Make the pipeline accept what the contract does, or make the "   \
    "contract as strict as the pipeline."

#endif
