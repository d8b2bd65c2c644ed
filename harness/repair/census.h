/* The rows that a table holds in the windows of a repair, set beside those that it should hold. */
#ifndef REPAIR_CENSUS_H
#define REPAIR_CENSUS_H

#include "repair/swap.h"

struct census {
    const struct swap *swap;
    struct row_decoder *decoder;
    bool *cells_found;
    int64_t rows;
    int64_t rebuilt;      /* cells that have their rebuilt row */
    const char *stranger; /* the first row that is neither the packet's nor the repair's */
    const char *misfit;   /* the first that is not the repair's */
    struct arena arena;
};

void census_begin(struct census *census, const struct swap *swap);
void census_release(struct census *census);

/* `row` is a JSON object that has the shape's columns, in order, under the names c0, c1... */
MUST_USE bool census_add(struct census *census, struct span row, struct error *error);

/* Whether the windows hold their rebuilt rows, and no others. */
bool census_is_repaired(const struct census *census);

#endif
