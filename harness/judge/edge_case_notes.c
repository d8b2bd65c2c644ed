#include "judge/edge_case_notes.h"

#include "base/text.h"
#include "compare/cell_view.h"

enum {
    CASES_NAMED = 3
};

struct edge_case {
    int64_t start_ms;
    const char *text;
    int64_t wrong_cells;
};

struct edge_cases {
    struct edge_case *items; /* by their start; the first is the ordinary traffic */
    size_t count, capacity;
};

static struct edge_cases list_cases(const struct facts *facts)
{
    struct edge_cases cases = {0};
    LIST_PUSH(cases, (struct edge_case){TIME_NONE});
    for (size_t i = 0; i < facts->meta.count; i++) {
        struct span name = span_of(facts->meta.items[i].name);
        int64_t start_ms = 0;
        if (span_starts(name, META_EDGE_CASE) &&
            span_to_integer(span_after(name, strlen(META_EDGE_CASE)), &start_ms)) {
            LIST_PUSH(cases, (struct edge_case){start_ms, facts->meta.items[i].value});
        }
    }
    LIST_SORT(cases, memory_order_int64);
    return cases;
}

/* Returns how many have no window, by which to tell their case. */
static int64_t count_wrong_cells(const struct comparison *comparison, struct edge_cases *cases)
{
    int64_t unplaced = 0;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = cell_at(comparison, i);
        size_t own = cases->count - 1;
        while (cell.state == CELL_WRONG && own > 0 && cases->items[own].start_ms >= cell.key.window.end_ms) {
            own--;
        }
        *(cell.key.window.start_ms != TIME_NONE ? &cases->items[own].wrong_cells : &unplaced) +=
            cell.state == CELL_WRONG;
    }
    return unplaced;
}

/* A bug that any event may meet spoils a cell here and there, and one that a case brings out spoils most of
 * its cells. */
static int compare_by_wrong_cells(const void *a, const void *b)
{
    const struct edge_case *left = a;
    const struct edge_case *right = b;
    return left->wrong_cells != right->wrong_cells ? ORDER(right->wrong_cells, left->wrong_cells)
                                                   : ORDER(left->start_ms, right->start_ms);
}

static void write_wrong_cases(struct edge_cases *cases, struct buffer *out)
{
    long long failed = 0;
    LIST_SORT(*cases, compare_by_wrong_cells);
    for (const struct edge_case *each = cases->items;
         each < cases->items + cases->count && each->wrong_cells > 0; each++) {
        if (++failed <= CASES_NAMED) {
            buffer_printf(out, "%lld cell%s wrong where the drill sent %s\n", (long long)each->wrong_cells,
                          each->wrong_cells == 1 ? " is" : "s are", each->text);
        }
    }
    if (failed > CASES_NAMED) {
        buffer_printf(out, "cells of %lld more edge case%s are wrong\n", failed - CASES_NAMED,
                      text_plural(failed - CASES_NAMED));
    }
}

void edge_case_notes_write(const struct analysis *analysis, struct buffer *notes)
{
    struct edge_cases cases = list_cases(analysis->facts);
    struct buffer own = {0};
    int64_t unplaced = 0;
    for (size_t i = 0; cases.count > 1 && i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        if (findings_count(&analysis->findings, comparison->check, SEVERITY_FAIL) > 0) {
            unplaced += count_wrong_cells(comparison, &cases);
        }
    }
    if (cases.count > 1 && facts_text(analysis->facts, META_DIED) != NULL) {
        buffer_printf(&own, "the pipeline died when the drill had got to %s\n",
                      cases.items[cases.count - 1].text);
    }
    if (cases.items[0].wrong_cells == 0) {
        write_wrong_cases(&cases, &own);
    }
    if (own.length == 0 && unplaced > 0) {
        buffer_add_text(
            &own,
            "the drill sent edge cases; the field hints `min`, `max`, `places`, `values`, `nullable: false` "
            "and `plain: true` rule out values that real events never have\n");
    }
    buffer_add(&own, buffer_span(notes));
    buffer_free(notes);
    *notes = own;
    free(cases.items);
}
