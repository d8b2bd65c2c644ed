#include "report/html/first_screen.h"

#include "base/local_time.h"
#include "base/text.h"
#include "compare/cell_noun.h"
#include "compare/coverage/coverage.h"
#include "report/row_counts.h"
#include "report/text/escape.h"

enum {
    TOTALS_SHOWN = 12,
    UNJUDGED_SHOWN = 3,
    HOLES_SHOWN = 30
};

static void open_total(struct buffer *out, const char *name, const struct comparison *comparison,
                       const char *expected, const char *published)
{
    escape_markup_between(out, "<tr><th scope=\"row\">", name, " <small>");
    escape_markup_between(out, "", comparison->metric->name,
                          comparison->side == SIDE_BASELINE ? ", baseline" : "");
    buffer_printf(out,
                  "</small></th><td data-label=\"Should be\">%s</td><td data-label=\"Published\">%s</td>",
                  expected, published);
}

static void write_row_counts(struct buffer *out, struct arena *arena, const struct comparison *comparison)
{
    struct row_counts counts = row_counts_of(comparison);
    open_total(out, "rows", comparison, run_summary_count(arena, counts.expected),
               run_summary_count(arena, counts.published));
    buffer_printf(out, "<td data-label=\"Difference\" class=\"%s\">%s</td></tr>\n",
                  comparison->states[CELL_WRONG] > 0 ? "off" : "quiet", row_counts_difference(arena, counts));
}

static void write_total(struct buffer *out, struct arena *arena, const struct measure_total *item)
{
    const struct comparison *comparison = item->comparison;
    const struct grand_total *total = &item->total;
    struct decimal difference = grand_total_difference(total);
    bool both_ways = total->over.units != 0 && total->under.units != 0;
    open_total(out, item->measure->name, comparison, run_summary_figure(arena, total->expected),
               run_summary_figure(arena, total->published));
    buffer_printf(out, "<td data-label=\"Difference\" class=\"%s\">",
                  (difference.units != 0 || both_ways) && comparison->states[CELL_WRONG] > 0 ? "off"
                                                                                             : "quiet");
    if (difference.units == 0 && !both_ways) {
        buffer_add_text(out, "none</td></tr>\n");
        return;
    }
    buffer_printf(out, "%s%s <small>%s", difference.units > 0 ? "+" : "",
                  run_summary_figure(arena, difference), run_summary_share(arena, total));
    if (both_ways) {
        buffer_printf(out, "%s%s over, %s under", difference.units != 0 ? "<br>" : "",
                      run_summary_figure(arena, total->over), run_summary_figure(arena, total->under));
    }
    buffer_add_text(out, comparison->states[CELL_WRONG] == 0 ? "<br>within tolerance" : "");
    buffer_add_text(out, "</small></td></tr>\n");
}

/* Those of metrics that have a wrong cell, or those of the others. Counts the ones that do not fit too. */
static void write_totals(struct buffer *out, struct page *page, bool of_wrong, size_t *count)
{
    const struct judgement *judgement = page->judgement;
    for (size_t i = 0; i < judgement->analysis->comparisons.count; i++) {
        const struct comparison *comparison = judgement->analysis->comparisons.items[i];
        if ((comparison->states[CELL_WRONG] > 0) != of_wrong) {
            continue;
        }
        if (comparison->rows != NULL && (*count)++ < TOTALS_SHOWN) {
            write_row_counts(out, &page->arena, comparison);
        }
        /* Sums (the money) before counts. */
        for (int pass = 0; pass < 2; pass++) {
            for (size_t j = 0; j < judgement->totals.count; j++) {
                const struct measure_total *item = &judgement->totals.items[j];
                if (item->comparison == comparison && (item->measure->kind == MEASURE_SUM) == (pass == 0) &&
                    (*count)++ < TOTALS_SHOWN) {
                    write_total(out, &page->arena, item);
                }
            }
        }
    }
}

void page_write_totals(struct buffer *out, struct page *page)
{
    size_t count = 0;
    if (page->judgement->overall.verdict != VERDICT_INCONCLUSIVE) {
        write_totals(out, page, true, &count);
        write_totals(out, page, false, &count);
    }
    if (count > TOTALS_SHOWN) {
        buffer_printf(&page->left_out, "The first screen shows %d of %zu totals.\n", TOTALS_SHOWN, count);
    }
}

/* ", from 1 Jul 2026, 00:00 to 3 Jul 2026, 00:00 (Europe/Berlin)"; empty if the period has no bounds. */
static const char *describe_period(struct arena *arena, const struct metric *metric, struct window period)
{
    const struct zone *zone = metric->grid.zone;
    bool has_start = calendar_is_time(period.start_ms);
    bool has_end = calendar_is_time(period.end_ms);
    return !has_start && !has_end
               ? ""
               : arena_printf(arena, ",%s%s%s%s (%s)", has_start ? " from " : "",
                              has_start ? local_time_in_words(arena, zone, period.start_ms) : "",
                              !has_end    ? ""
                              : has_start ? " to "
                                          : " up to ",
                              has_end ? local_time_in_words(arena, zone, period.end_ms) : "",
                              zone_name(zone));
}

static const char *describe_hole(struct page *page, const struct comparison *comparison,
                                 const struct hole *hole)
{
    struct arena *arena = &page->arena;
    const struct metric *metric = comparison->metric;
    return arena_printf(arena, "%s %s%s of %s%.160s%s",
                        hole->cells > 0 ? run_summary_count(arena, hole->cells) : "Any",
                        run_summary_noun(page->judgement, metric), text_plural(hole->cells),
                        comparison->side == SIDE_BASELINE ? "the baseline for " : "", metric->name,
                        describe_period(arena, metric, hole->times));
}

struct listed_hole {
    const struct comparison *comparison;
    const struct hole *hole;
};

struct listed_holes {
    struct listed_hole *items;
    size_t count, capacity;
};

static void add_holes(struct listed_holes *holes, const struct analysis *analysis, bool stopping)
{
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        for (size_t j = 0; j < comparison->coverage->holes.count; j++) {
            const struct hole *hole = &comparison->coverage->holes.items[j];
            if (hole->stops_pass == stopping) {
                LIST_PUSH(*holes, (struct listed_hole){comparison, hole});
            }
        }
    }
}

/* Those that stop a pass come first. */
static struct listed_holes list_holes(const struct analysis *analysis)
{
    struct listed_holes holes = {0};
    add_holes(&holes, analysis, true);
    add_holes(&holes, analysis, false);
    return holes;
}

void page_write_unjudged(struct buffer *out, struct page *page)
{
    const struct judgement *judgement = page->judgement;
    bool is_inconclusive = judgement->overall.verdict == VERDICT_INCONCLUSIVE;
    for (size_t i = 0; is_inconclusive && i < judgement->results.count; i++) {
        const struct check_result *result = &judgement->results.items[i];
        if (result->outcome.verdict == VERDICT_INCONCLUSIVE && !check_named(result->name)->compares_figures) {
            buffer_printf(out, "<li>The <a href=\"#checks\">%s check</a></li>\n", result->name);
        }
    }
    struct listed_holes holes = list_holes(judgement->analysis);
    for (size_t i = 0; i < holes.count && (is_inconclusive || holes.items[i].hole->stops_pass); i++) {
        if (i == UNJUDGED_SHOWN) {
            buffer_add_text(out, "<li><a href=\"#unjudged\">More below</a></li>\n");
            break;
        }
        escape_markup_between(out, "<li>",
                              describe_hole(page, holes.items[i].comparison, holes.items[i].hole), "</li>\n");
    }
    free(holes.items);
}

void page_write_holes(struct buffer *out, struct page *page)
{
    struct listed_holes holes = list_holes(page->judgement->analysis);
    for (size_t i = 0; i < holes.count && i < HOLES_SHOWN; i++) {
        const struct hole *hole = holes.items[i].hole;
        escape_markup_between(out, "<li><div class=\"heading\"><h3>",
                              describe_hole(page, holes.items[i].comparison, hole), "</h3>");
        buffer_add_text(out,
                        hole->stops_pass ? "<span class=\"badge inconclusive\">stops a pass</span>" : "");
        escape_markup_between(out, "</div><p><span class=\"quiet\">Why:</span> ", hole->reason->detail,
                              ".</p>");
        escape_markup_between(out, "<p class=\"advice\"><span class=\"quiet\">To judge them:</span> ",
                              hole->reason->remedy, "</p>");
        buffer_add_text(out, "</li>\n");
    }
    if (holes.count > HOLES_SHOWN) {
        buffer_printf(&page->left_out, "Only %d of the %zu stretches that were not judged are listed.\n",
                      HOLES_SHOWN, holes.count);
    }
    free(holes.items);
}

const char *page_describe_scope(struct page *page)
{
    const struct judgement *judgement = page->judgement;
    const struct analysis *analysis = judgement->analysis;
    const int64_t *cells = judgement->cells;
    struct arena *arena = &page->arena;
    struct buffer text = {0};
    buffer_printf(&text, "Events read: %s. %s compared: %s",
                  run_summary_count(arena, analysis->ledger->input_count),
                  cells_are_rows(analysis) ? "Rows" : "Results",
                  run_summary_count(arena, cells[CELL_RIGHT] + cells[CELL_WRONG]));
    if (analysis->comparisons.count == 1) {
        const struct comparison *only = analysis->comparisons.items[0];
        buffer_add_text(&text, describe_period(arena, only->metric, only->coverage->period));
    }
    buffer_add_char(&text, '.');
    if (cells[CELL_OPEN] > 0) {
        buffer_printf(&text, " Still open, and in no total: %s.", run_summary_count(arena, cells[CELL_OPEN]));
    }
    if (cells[CELL_PARTIAL] > 0) {
        buffer_printf(&text, " Only partly recorded, and in no total: %s.",
                      run_summary_count(arena, cells[CELL_PARTIAL]));
    }
    buffer_printf(&text, " “Should be” comes from %s.", run_summary_truth(judgement, NULL));
    return buffer_move_text(&text, arena);
}
