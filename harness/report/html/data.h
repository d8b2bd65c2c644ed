/* The data that report.html's scripts draw, as JSON that is safe inside the page. Each part has a share of
 * the page's 5 MB, keeps to it whatever the input, and says what it left out. */
#ifndef REPORT_HTML_DATA_H
#define REPORT_HTML_DATA_H

#include "report/run_summary.h"
#include "wire/json/write.h"

enum {
    PAGE_METRICS_BYTES = 2200000,
    PAGE_BUGS_BYTES = 400000,
    PAGE_LAGS_BYTES = 500000,
    PAGE_OUTLINE_BYTES = 400000,
    PAGE_DOCUMENT_BYTES = 60000 /* for each YAML file */
};

struct page {
    const struct judgement *judgement;

    struct buffer data;
    struct buffer left_out; /* a line for each thing that the page omits */
    struct arena arena;
};

/* As json_put_text, but cut to the length of a name or of a sentence. */
void page_put_name(struct buffer *out, const char *name, const char *text);
void page_put_sentence(struct buffer *out, const char *name, const char *text);

/* An array of the text's lines, as far as `limit_bytes` goes. False if it was cut. */
bool page_put_lines(struct buffer *out, const char *name, struct span text, size_t limit_bytes);

/* An array of exact strings, one for each measure; null for NULL. */
void page_put_figures(struct buffer *out, const char *name, const struct metric *metric,
                      const struct decimal *figures);

/* A window's start, its zone's offset then, and how it is to be labelled; nothing for TIME_NONE. */
void page_put_start(struct buffer *out, const struct metric *metric, int64_t start_ms);

/* The group's values, joined for a label. */
void page_put_group(struct buffer *out, const char *name, const struct metric *metric, struct span group);

/* That whose rows the finding is about, or NULL. */
const struct comparison *page_find_comparison(const struct page *page, const struct finding *finding);

/* It has the first few IDs; `with_all_ids`, as many as a few thousand bytes hold. */
void page_put_finding(struct page *page, const struct finding *finding, bool with_all_ids);

/* For a metric with a query. The member `query`, which names its columns; one row's members, with both its
 * sides; and the members of the metric, which stop growing at the length `end`. */
void page_put_columns(struct buffer *out, const struct comparison *comparison);
void page_put_row(struct buffer *out, const struct comparison *comparison, uint32_t index);
void page_write_rows(struct page *page, const struct comparison *comparison, size_t end);

/* Copies a JSON object, cutting its lists as short as they must be to fit. */
void page_put_fitted(struct page *page, const char *name, const char *json, size_t limit_bytes);

/* The member `metrics`; the members `lags` and `faults`. */
void page_write_metrics(struct page *page);
void page_write_health(struct page *page);

#endif
