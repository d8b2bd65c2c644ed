#include "recompute/figures.h"

#include "base/pack.h"

size_t figures_count(const struct metric *metric)
{
    return metric->query != NULL ? metric->query->value_count : metric->measure_count;
}

const char *figures_name(const struct metric *metric, size_t index)
{
    return metric->query != NULL ? metric->input->fields[metric->group_by.count + index].path
                                 : metric->measures[index].name;
}

static struct span find_column(const struct query *query, const struct decimal *figures, size_t index)
{
    struct unpacker in = unpacker_of(query->values->items[(size_t)figures[0].units]);
    for (; index > 0; index--) {
        (void)unpack_span(&in);
    }
    return unpack_span(&in);
}

struct span figures_text(const struct metric *metric, const struct decimal *figures, size_t index,
                         struct buffer *scratch)
{
    if (metric->query != NULL) {
        return find_column(metric->query, figures, index);
    }
    scratch->length = 0;
    decimal_write(scratch, figures[index]);
    return decimal_is_null(figures[index]) ? (struct span){0} : buffer_span(scratch);
}

bool figures_are_same(const struct metric *metric, const struct decimal *a, const struct decimal *b,
                      size_t index)
{
    if (metric->query == NULL) {
        return decimal_same(a[index], b[index]);
    }
    struct span x = find_column(metric->query, a, index);
    struct span y = find_column(metric->query, b, index);
    return x.data == NULL || y.data == NULL ? x.data == y.data : span_equal(x, y);
}
