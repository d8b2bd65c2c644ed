/* What the files that implement truth/truth.h share. */
#ifndef TRUTH_TRUTH_INSIDE_H
#define TRUTH_TRUTH_INSIDE_H

#include "truth/source.h"
#include "truth/truth.h"
#include "wire/record_list.h"

/* In the stream STREAM_TRUTH + METRIC, a record's key names a note. That of an answer is the question, and
 * its value the number that follows the name of the stream of its rows. */
#define NOTE_OF "of"
#define NOTE_COLUMNS "columns"
#define NOTE_REDACTED "redacted"
#define NOTE_QUESTION "?"

struct held_answer {
    struct span question;
    struct record_list records;
    bool is_kept;
};

struct truth_inside {
    struct truth_request request;
    const struct metric *metric;
    const struct truth_source *source;
    struct source_state state;
    struct row_fold_request fold;
    struct attachments notes;
    LIST(struct held_answer) answers;
    struct attachments recalled; /* the stored answers that were used, as a redacted copy notes them */
    int times_asked;             /* how many questions of that kind there have been */
    struct buffer packed;
};

/* The stream of an answer, or with no number that of the notes. */
const char *truth_stream_name(struct truth_inside *inside, struct span number);

/* A digest of all that the answers depend on. */
struct span truth_describe_origin(struct truth_inside *inside, const struct setup *setup, bool is_redacted);

#endif
