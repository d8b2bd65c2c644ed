/* Parquet is parsed by DuckDB, which a fuzz target must neither fetch nor start. */
#include "dumps/dump.h"

static bool recognises(struct span sample)
{
    (void)sample;
    return false;
}

extern const struct dump_format dump_parquet;
const struct dump_format dump_parquet = {recognises, NULL};
