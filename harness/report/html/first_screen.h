/* The parts of report.html that are written as markup, so that they read where scripts are blocked. */
#ifndef REPORT_HTML_FIRST_SCREEN_H
#define REPORT_HTML_FIRST_SCREEN_H

#include "report/html/data.h"

/* Table rows. An inconclusive run has none, since totals that agree would look like a pass. */
void page_write_totals(struct buffer *out, struct page *page);

/* List items: in brief what keeps the run from being judged in full; and every hole, with its reason. */
void page_write_unjudged(struct buffer *out, struct page *page);
void page_write_holes(struct buffer *out, struct page *page);

/* What was read and compared, in a few sentences. */
const char *page_describe_scope(struct page *page);

#endif
