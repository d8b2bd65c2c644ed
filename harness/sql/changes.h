/* A change stream as SQL: the rules of recompute/latest_state.h, said with window functions. */
#ifndef SQL_CHANGES_H
#define SQL_CHANGES_H

#include "sql/script.h"

/* Adds the steps that give each change a row of its own, with `operation`, the row as `document`, and as
 * `old_document` the row whose key a delete names. An update first deletes its old key. */
void changes_unwrap(struct sql_script *script);

/* Adds the steps that number each row's sound changes by `place`, from the latest, and that leave out the
 * stale ones. `key` lists the columns of the row's key. Returns the condition that a row still exists. */
const char *changes_rank(struct sql_script *script, const char *key);

#endif
