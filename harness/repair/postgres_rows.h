/* The INSERT statements that stage a repair's rows in the temporary tables of repair/postgres_script.c. */
#ifndef REPAIR_POSTGRES_ROWS_H
#define REPAIR_POSTGRES_ROWS_H

#include "repair/postgres_text.h"
#include "repair/restatement.h"

struct postgres_script {
    struct buffer *out;
    struct postgres_text text;
    const struct restatement_plan *restatement;
    const struct repair_columns *columns;
    struct spool *whole; /* the long text whose open buffer is `out` */
    struct buffer scratch;
    size_t rows; /* in the INSERT that is being written */
};

/* Writes the row's first `count` columns. End the rows before any other statement. */
MUST_USE bool postgres_add_row(struct postgres_script *script, const char *table,
                               const struct rebuilt_row *row, size_t count, struct error *error);
void postgres_end_rows(struct postgres_script *script);

/* Adds the rows that the packet saw in this cell to paritydrill_published. */
MUST_USE bool postgres_add_seen_rows(struct postgres_script *script, uint32_t cell, struct error *error);

/* A place is what the first columns hold, and says whether a row is rebuilt: a window's bound, or a query's
 * key. */
size_t postgres_count_places(const struct rebuild *rebuild);
size_t postgres_count_place_columns(const struct postgres_script *script);

/* Adds each place and ends the rows; with `only_filled`, those in which the packet saw rows. */
MUST_USE bool postgres_add_places(struct postgres_script *script, const char *table, bool only_filled,
                                  struct error *error);

/* Whether the rows are a query's that has no key. */
bool postgres_is_multiset(const struct postgres_script *script);

#endif
