/* The catalog as a page, with each metric's verdicts and drift over time. */
#ifndef EXAMINE_CATALOG_PAGE_H
#define EXAMINE_CATALOG_PAGE_H

#include "history/catalog.h"

/* Replaces the file. It links to the reports that are still beside their packets. */
MUST_USE bool catalog_page_write(const char *path, const struct catalog *catalog, struct history *history,
                                 int64_t now_ms, struct error *error);

#endif
