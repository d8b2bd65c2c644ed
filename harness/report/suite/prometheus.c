/* Gauges for node_exporter's textfile collector or a Pushgateway. What was not observed has no sample. */
#include "report/report.h"
#include "report/run_summary.h"
#include "report/suite/run_list.h"
#include "report/text/escape.h"

enum gauge {
    GAUGE_VERDICT,
    GAUGE_LAST_RUN,
    GAUGE_OPEN_ITEMS,
    GAUGE_JUDGED_UNTIL,
    GAUGE_CHECK,
    GAUGE_EVENTS,
    GAUGE_CELLS,
    GAUGE_CAUSE_CELLS,
    GAUGE_EXPECTED,
    GAUGE_OBSERVED,
    GAUGE_OVERSTATED,
    GAUGE_UNDERSTATED,
    GAUGE_FAULT_HITS,
    GAUGE_FIRST_LAG, /* one for each lag, in the order of enum signal */
    GAUGE_COUNT = GAUGE_FIRST_LAG + LAG_COUNT
};

enum {
    GAUGE_LABELS_MAX = 4
};

static const struct {
    const char *name;
    const char *help;
    const char *labels[GAUGE_LABELS_MAX]; /* besides `run` */
} gauges[GAUGE_COUNT] = {
    {"verdict", "1 for the run's verdict, and 0 for the others.", {"verdict"}},
    {"last_run_timestamp_seconds", "When this file was written."},
    {"open_items", "Items in the history's queue that nobody has triaged.", {"kind"}},
    {"judged_until_timestamp_seconds",
     "The event time up to which every window has been judged.",
     {"metric"}},
    {"check_info", "The verdict of each check.", {"name", "verdict"}},
    {"events", "Events read, by what became of them.", {"class"}},
    {"cells", "Cells by state. The mismatched are among the compared.", {"state"}},
    {"cause_cells", "Cells that each cause accounts for.", {"check", "metric", "cause", "severity"}},
    {"expected", "The expected figures, added up over the judged cells.", {"check", "metric", "measure"}},
    {"observed", "The published figures, added up over the judged cells.", {"check", "metric", "measure"}},
    {"overstated", "The total error of the cells that are too high.", {"check", "metric", "measure"}},
    {"understated", "The total error of the cells that are too low.", {"check", "metric", "measure"}},
    {"fault_hits", "Events that each fault touched.", {"number", "kind"}},
    {"producer_to_broker_max_seconds", "The longest that a send took.", {"partition"}},
    {"consumer_backlog_max_records", "The most records that waited for the pipeline.", {"partition"}},
    {"watermark_lag_max_seconds", "The furthest that event time fell behind.", {"partition"}},
    {"publication_delay_max_seconds", "The longest that a result took to appear.", {"partition"}},
};

/* The values of a gauge's labels. One that is NULL is left out. */
#define LABELS(...) ((const char *const[GAUGE_LABELS_MAX]){__VA_ARGS__})

static void pack_sample(struct buffer *out, enum gauge gauge, const char *const *labels, struct decimal value)
{
    if (decimal_is_null(value)) {
        return;
    }
    pack_unsigned(out, gauge);
    for (size_t i = 0; i < GAUGE_LABELS_MAX; i++) {
        pack_span(out, span_of(labels[i]));
    }
    pack_decimal(out, value);
}

static struct decimal seconds_of(int64_t value_ms)
{
    return decimal_trim((struct decimal){value_ms, 3});
}

static void pack_counts(struct buffer *out, const struct judgement *judgement)
{
    const int64_t *cells = judgement->cells;
    for (size_t i = 0; i < judgement->results.count; i++) {
        const struct check_result *result = &judgement->results.items[i];
        pack_sample(out, GAUGE_CHECK, LABELS(result->name, verdict_names[result->outcome.verdict]),
                    decimal_of(1));
    }
    for (size_t i = 0; i < EVENT_CLASS_COUNT; i++) {
        pack_sample(out, GAUGE_EVENTS, LABELS(report_class_names[i]),
                    decimal_of(judgement->analysis->ledger->classes[i]));
    }
    pack_sample(out, GAUGE_CELLS, LABELS("compared"), decimal_of(cells[CELL_RIGHT] + cells[CELL_WRONG]));
    pack_sample(out, GAUGE_CELLS, LABELS("mismatched"), decimal_of(cells[CELL_WRONG]));
    pack_sample(out, GAUGE_CELLS, LABELS("open"), decimal_of(cells[CELL_OPEN]));
    pack_sample(out, GAUGE_CELLS, LABELS("partial"), decimal_of(cells[CELL_PARTIAL]));
    for (size_t i = 0; i < judgement->bugs.count; i++) {
        const struct finding *first = judgement->bugs.items[i].findings;
        pack_sample(out, GAUGE_CAUSE_CELLS,
                    LABELS(first->check, first->metric != NULL ? first->metric->name : NULL, first->cause,
                           severity_names[first->severity]),
                    decimal_of(judgement->bugs.items[i].cells));
    }
}

static void pack_totals(struct buffer *out, const struct judgement *judgement)
{
    for (size_t i = 0; i < judgement->totals.count; i++) {
        const struct measure_total *item = &judgement->totals.items[i];
        const char *const *labels =
            LABELS(item->comparison->check, item->comparison->metric->name, item->measure->name);
        pack_sample(out, GAUGE_EXPECTED, labels, item->total.expected);
        pack_sample(out, GAUGE_OBSERVED, labels, item->total.published);
        pack_sample(out, GAUGE_OVERSTATED, labels, item->total.over);
        pack_sample(out, GAUGE_UNDERSTATED, labels, item->total.under);
    }
}

void prometheus_pack_gauges(struct buffer *out, const struct judgement *judgement)
{
    const struct facts *facts = judgement->analysis->facts;
    struct arena scratch = {0};
    pack_counts(out, judgement);
    pack_totals(out, judgement);
    for (size_t i = 0; i < facts->faults.count; i++) {
        pack_sample(out, GAUGE_FAULT_HITS,
                    LABELS(arena_printf(&scratch, "%zu", i + 1), facts->faults.items[i].kind),
                    decimal_of(facts->faults.items[i].hits));
    }
    for (enum signal lag = 0; lag < LAG_COUNT; lag++) {
        for (size_t i = 0; i < judgement->health.lags[lag].count; i++) {
            int64_t greatest = judgement->health.lags[lag].items[i].greatest;
            if (greatest != NOT_OBSERVED) {
                pack_sample(out, (enum gauge)(GAUGE_FIRST_LAG + (int)lag),
                            LABELS(partition_index_text(&judgement->health.partitions, i, &scratch)),
                            signal_is_duration(lag) ? seconds_of(greatest) : decimal_of(greatest));
            }
        }
    }
    arena_free(&scratch);
}

void prometheus_pack_open_items(struct buffer *out, const char *kind, int64_t count)
{
    pack_sample(out, GAUGE_OPEN_ITEMS, LABELS(kind), decimal_of(count));
}

void prometheus_pack_judged_until(struct buffer *out, const char *metric, int64_t time_ms)
{
    pack_sample(out, GAUGE_JUDGED_UNTIL, LABELS(metric), seconds_of(time_ms));
}

const char *prometheus_find_run(struct arena *arena, struct span text)
{
    static const char start[] = "paritydrill_last_run_timestamp_seconds{run=\"";
    struct buffer name = {0};
    int runs = 0;
    while (text.length > 0) {
        struct span line = span_split(&text, '\n');
        if (span_starts(line, start) && runs++ == 0) {
            for (size_t i = strlen(start); i + 1 < line.length && line.data[i] != '"'; i++) {
                i += line.data[i] == '\\';
                buffer_add_char(&name, line.data[i]);
            }
        }
    }
    const char *found = runs == 1 ? arena_text(arena, buffer_span(&name)) : NULL;
    buffer_free(&name);
    return found;
}

static void write_label(struct buffer *out, const char *name, struct span value)
{
    struct buffer plain = {0};
    escape_plain(&plain, value, SIZE_MAX);
    buffer_printf(out, "%s=\"", name);
    for (size_t i = 0; i < plain.length; i++) {
        buffer_add_text(out, plain.data[i] == '"' || plain.data[i] == '\\' ? "\\" : "");
        buffer_add_char(out, plain.data[i]);
    }
    buffer_add_char(out, '"');
    buffer_free(&plain);
}

/* The format wants the samples of one gauge together, so each gauge has a buffer of lines. */
static void write_samples(struct buffer lines[GAUGE_COUNT], const char *run, struct span packed)
{
    for (struct unpacker in = unpacker_of(packed); unpacker_more(&in);) {
        size_t gauge = unpack_unsigned(&in);
        struct buffer *out = &lines[gauge];
        buffer_printf(out, "paritydrill_%s{", gauges[gauge].name);
        write_label(out, "run", span_of(run));
        for (size_t i = 0; i < GAUGE_LABELS_MAX; i++) {
            struct span value = unpack_span(&in);
            if (value.data != NULL) {
                buffer_add_char(out, ',');
                write_label(out, gauges[gauge].labels[i], value);
            }
        }
        buffer_add_text(out, "} ");
        decimal_write(out, unpack_decimal(&in));
        buffer_add_char(out, '\n');
    }
}

void report_prometheus(struct buffer *out, const struct run_list *list, int64_t now_ms)
{
    static const enum run_verdict order[] = {RUN_VERDICT_PASS, RUN_VERDICT_FAIL, RUN_VERDICT_INCONCLUSIVE,
                                             RUN_VERDICT_ERROR};
    struct buffer lines[GAUGE_COUNT] = {0};
    for (size_t index = 0; index < list->runs.count; index++) {
        const struct run_outline *run = &list->runs.items[index];
        struct buffer always = {0}; /* the samples that a run has even if it was not judged */
        for (size_t i = 0; i < COUNT_OF(order); i++) {
            pack_sample(&always, GAUGE_VERDICT, LABELS(run_verdict_names[order[i]]),
                        decimal_of(run->verdict == order[i]));
        }
        pack_sample(&always, GAUGE_LAST_RUN, LABELS(NULL), seconds_of(now_ms));
        write_samples(lines, run->name, buffer_span(&always));
        write_samples(lines, run->name, run->gauges);
        buffer_free(&always);
    }
    for (size_t i = 0; i < GAUGE_COUNT; i++) {
        if (lines[i].length > 0) {
            buffer_printf(out, "# HELP paritydrill_%s %s\n# TYPE paritydrill_%s gauge\n", gauges[i].name,
                          gauges[i].help, gauges[i].name);
            buffer_add(out, buffer_span(&lines[i]));
        }
        buffer_free(&lines[i]);
    }
}
