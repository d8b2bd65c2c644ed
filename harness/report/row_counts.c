#include "report/row_counts.h"

#include "compare/cell_view.h"
#include "compare/rows/row_comparison.h"
#include "report/run_summary.h"

struct row_counts row_counts_of(const struct comparison *comparison)
{
    const struct row_comparison *rows = comparison->rows;
    struct row_counts counts = {0};
    for (uint32_t key = 0; key < cell_count(comparison); key++) {
        enum cell_state state = cell_at(comparison, key).state;
        if (state != CELL_RIGHT && state != CELL_WRONG) {
            continue;
        }
        int64_t expected = row_table_count(&rows->truth->expected, key);
        int64_t published = state == CELL_WRONG ? row_table_count(&rows->published, key) : expected;
        counts.expected += expected;
        counts.published += published;
        counts.missing += GREATER(expected - published, 0);
        counts.extra += GREATER(published - expected, 0);
        counts.altered += state == CELL_WRONG && expected == published;
    }
    return counts;
}

const char *row_counts_difference(struct arena *arena, struct row_counts counts)
{
    static const char *const names[] = {"missing", "extra", "with other values"};
    const int64_t numbers[] = {counts.missing, counts.extra, counts.altered};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (numbers[i] > 0) {
            buffer_separate(&text, ", ");
            buffer_printf(&text, "%s %s", run_summary_count(arena, numbers[i]), names[i]);
        }
    }
    buffer_add_text(&text, text.length == 0 ? "none" : "");
    return buffer_move_text(&text, arena);
}
