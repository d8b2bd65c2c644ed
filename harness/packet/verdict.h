/* The judge's cells and findings, kept in the packet as plain tables for sqlite3. They are outside the seal,
 * and no judge reads them back. */
#ifndef PACKET_VERDICT_H
#define PACKET_VERDICT_H

#include "base/error.h"
#include "base/span.h"

enum verdict_table {
    VERDICT_CELLS,
    VERDICT_FINDINGS
};

struct verdict_store;

/* Opens a packet that this process has just written. */
struct verdict_store *verdict_store_open(const char *path);

/* `row` is packed spans, one for each of the table's columns. */
void verdict_store_add(struct verdict_store *store, enum verdict_table table, struct span row);

/* Commits, frees the store, and reports any failure since it was opened. */
MUST_USE bool verdict_store_close(struct verdict_store *store, struct error *error);

#endif
