#include "drill/gauge.h"

/* The overhead is that of a record that travels alone in its batch. */
enum {
    RECORD_OVERHEAD_BYTES = 80,
    MARK_SPACING_BYTES = 64 * 1024
};

/* The bytes that lie before an offset. */
struct gauge_mark {
    int64_t offset;
    int64_t bytes;
};

void gauge_add(struct gauge *gauge, const struct record *record)
{
    gauge->records++;
    gauge->bytes +=
        (int64_t)(record->key.length + record->value.length + record->headers.length) + RECORD_OVERHEAD_BYTES;
    int64_t marked_bytes = gauge->marks.count > 0 ? gauge->marks.items[gauge->marks.count - 1].bytes : 0;
    if (gauge->bytes - marked_bytes >= MARK_SPACING_BYTES) {
        LIST_PUSH(gauge->marks, (struct gauge_mark){gauge->records, gauge->bytes});
    }
}

int64_t gauge_bytes_from(struct gauge *gauge, int64_t offset)
{
    while (gauge->passed < gauge->marks.count && gauge->marks.items[gauge->passed].offset <= offset) {
        gauge->passed++;
    }
    return gauge->bytes - (gauge->passed > 0 ? gauge->marks.items[gauge->passed - 1].bytes : 0);
}

void gauge_free(struct gauge *gauge)
{
    free(gauge->marks.items);
    *gauge = (struct gauge){0};
}
