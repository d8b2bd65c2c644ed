/* Memory for large arrays and arenas that are read through pointers, which a spool cannot give.
 *
 * Blocks come from the heap while the process is well within --memory. Later ones are mappings of temporary
 * files. A thread then watches the process, and whenever it holds too much, gives all mapped pages back to
 * the system. They return when they are next touched, so no pointer changes.
 *
 * A page that returns costs some microseconds. So lay data out in the order in which it is read, and ask with
 * pager_allow for room for what must be read at random.
 *
 * Every function takes a NULL pager for the plain heap. A block goes back to the pager that gave it. */
#ifndef BASE_PAGER_H
#define BASE_PAGER_H

#include "base/error.h"
#include "base/memory.h"
#include "base/resources.h"

struct pager;

struct pager *pager_open(struct resources resources);

/* After its blocks are freed. */
void pager_close(struct pager *pager);

/* Lets this much of the files stay in memory, even if that is past --memory. The greatest request stands. */
void pager_allow(struct pager *pager, size_t bytes);

/* Gives the mapped pages back now, to make room for other work. */
void pager_release_pages(const struct pager *pager);

/* Fails if a temporary file could not be made. Its block, and all later ones, came from the heap. */
MUST_USE bool pager_check(const struct pager *pager, struct error *error);

/* Whether any block has come from a file. */
bool pager_has_spilled(const struct pager *pager);

/* As memory_new, memory_enlarge and free. */
void *pager_new(struct pager *pager, size_t count, size_t size) __attribute__((returns_nonnull));
void *pager_enlarge(struct pager *pager, void *items, size_t *room, size_t needed, size_t size)
    __attribute__((returns_nonnull));
void pager_free(struct pager *pager, void *items);

/* Moves a block from the plain heap to the pager. */
void *pager_adopt(struct pager *pager, void *items, size_t count, size_t size);

/* As LIST. Release it with pager_free(pager, list.items). */
#define PAGED_LIST(type)                                                                                     \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count;                                                                                        \
        size_t room;                                                                                         \
    }

#define PAGED_PUSH(pager, list, ...)                                                                         \
    do {                                                                                                     \
        if ((list).items == NULL || (list).count == (list).room) {                                           \
            (list).items =                                                                                   \
                pager_enlarge(pager, (list).items, &(list).room, (list).count + 1, sizeof *(list).items);    \
        }                                                                                                    \
        (list).items[(list).count] = (__VA_ARGS__);                                                          \
        (list).count++;                                                                                      \
    } while (0)

#endif
