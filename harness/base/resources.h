/* How much of the machine a computation may take. No answer depends on it. Zero means the default. */
#ifndef BASE_RESOURCES_H
#define BASE_RESOURCES_H

#include <stddef.h>
#include <stdint.h>

enum {
    RESOURCES_THREADS_MAX = 64,
    RESOURCES_MEMORY_LEAST = 1 << 20
};

/* Told how far long work has got, on the thread that asked for the work. `stage` and `unit` are string
 * constants, and `total` is 0 if it is not known. */
struct progress_callback {
    void (*show)(void *context, const char *stage, const char *unit, int64_t done, int64_t total);
    void *context;
};

struct resources {
    int64_t threads;
    int64_t memory_bytes;
    struct progress_callback on_progress;
};

/* The parts that spill to disk, and how many eighths of the memory each may hold first. The last eighth is
 * left for what does not spill. */
enum memory_share {
    SHARE_ARRIVAL = 1,
    SHARE_CELLS = 2,
    SHARE_LEDGER = 4,
    SHARE_BEFORE_PAGING = 5, /* for the whole process: see base/pager.h */
    SHARE_ALL = 8
};

size_t resources_threads(struct resources resources);
size_t resources_share(struct resources resources, enum memory_share share);

/* Call it for each block of work, not for each record. */
void resources_show(struct resources resources, const char *stage, const char *unit, int64_t done,
                    int64_t total);

#endif
