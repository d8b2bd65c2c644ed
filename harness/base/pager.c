#include "base/pager.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

enum {
    MAPPED_BYTES_LEAST = 16 * 1024,
    ALLOWED_BYTES_LEAST = 12 << 20,
    PROGRAM_BYTES = 12 << 20, /* its code and libraries, which the system counts as mapped too */
    TRIM_AT_BYTES = 1 << 20,
    WATCH_EVERY_NS = 1000000
};

/* Precedes every block. */
struct block_header {
    alignas(max_align_t) size_t bytes; /* with the header */
    bool is_mapped;
};

struct mapping {
    void *start;
    size_t bytes;
    int file; /* -1 unless the block is a list, which may grow */
};

struct pager {
    size_t memory_bytes;
    size_t heap_bytes_max;
    size_t heap_bytes;
    int statm;   /* the system's account of this process's memory; -1 if it gives none */
    int failure; /* an errno */
    bool has_spilled;
    bool has_watcher;
    pthread_t watcher;
    /* For the rest, which the watcher reads. To drop pages from a range that is no longer ours would wipe
     * whatever took its place. */
    pthread_mutex_t lock;
    LIST(struct mapping) mappings;
    size_t allowed_bytes;
    bool is_closing;
};

struct resident {
    size_t heap_bytes, mapped_bytes;
};

static struct resident read_resident(const struct pager *pager)
{
    char text[128] = {0};
    if (pread(pager->statm, text, sizeof text - 1, 0) <= 0) {
        return (struct resident){0};
    }
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    char *rest = text + strcspn(text, " ");
    size_t all = strtoul(rest, &rest, 10);
    size_t mapped = strtoul(rest, NULL, 10);
    return (struct resident){(all - LESSER(mapped, all)) * page_bytes, mapped * page_bytes};
}

static void release_pages(const struct pager *pager)
{
    for (size_t i = 0; i < pager->mappings.count; i++) {
        (void)madvise(pager->mappings.items[i].start, pager->mappings.items[i].bytes, MADV_DONTNEED);
    }
}

static void *watch(void *argument)
{
    struct pager *pager = argument;
    for (bool is_closing = false; !is_closing;) {
        (void)nanosleep(&(struct timespec){.tv_nsec = WATCH_EVERY_NS}, NULL);
        struct resident resident = read_resident(pager);
        size_t left_bytes = pager->memory_bytes - LESSER(resident.heap_bytes, pager->memory_bytes);
        (void)pthread_mutex_lock(&pager->lock);
        if (resident.mapped_bytes > GREATER(left_bytes, pager->allowed_bytes + PROGRAM_BYTES)) {
            release_pages(pager);
        }
        is_closing = pager->is_closing;
        (void)pthread_mutex_unlock(&pager->lock);
    }
    return NULL;
}

/* Signals are left to the caller's thread. With no watcher, the system takes pages back when it needs them.
 */
static void begin_spilling(struct pager *pager)
{
    sigset_t all;
    sigset_t before;
    pager->has_spilled = true;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    pager->has_watcher = pager->statm >= 0 && pthread_create(&pager->watcher, NULL, watch, pager) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The allocator keeps what is freed, which counts as the process's. */
static void trim_heap(void)
{
#ifdef __GLIBC__
    (void)malloc_trim(0);
#endif
}

struct pager *pager_open(struct resources resources)
{
    struct pager *pager = memory_new(1, sizeof *pager);
    pager->memory_bytes = resources_share(resources, SHARE_ALL);
    pager->heap_bytes_max = resources_share(resources, SHARE_BEFORE_PAGING);
    pager->allowed_bytes = ALLOWED_BYTES_LEAST;
    pager->statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    (void)pthread_mutex_init(&pager->lock, NULL);
    return pager;
}

void pager_close(struct pager *pager)
{
    if (pager == NULL) {
        return;
    }
    assert(pager->mappings.count == 0);
    (void)pthread_mutex_lock(&pager->lock);
    pager->is_closing = true;
    (void)pthread_mutex_unlock(&pager->lock);
    if (pager->has_watcher) {
        (void)pthread_join(pager->watcher, NULL);
    }
    if (pager->statm >= 0) {
        (void)close(pager->statm);
    }
    (void)pthread_mutex_destroy(&pager->lock);
    free(pager->mappings.items);
    free(pager);
}

void pager_allow(struct pager *pager, size_t bytes)
{
    if (pager != NULL) {
        (void)pthread_mutex_lock(&pager->lock);
        pager->allowed_bytes = GREATER(pager->allowed_bytes, bytes);
        (void)pthread_mutex_unlock(&pager->lock);
    }
}

void pager_release_pages(const struct pager *pager)
{
    if (pager != NULL) {
        release_pages(pager);
    }
}

bool pager_check(const struct pager *pager, struct error *error)
{
    return pager == NULL || pager->failure == 0 || file_refuse_temporary(pager->failure, error);
}

bool pager_has_spilled(const struct pager *pager)
{
    return pager != NULL && pager->has_spilled;
}

/* The system counts what others hold too, but only what has been touched. */
static bool belongs_in_heap(const struct pager *pager, size_t bytes, size_t old_bytes)
{
    return bytes < MAPPED_BYTES_LEAST || pager->failure != 0 ||
           (pager->heap_bytes + bytes - old_bytes <= pager->heap_bytes_max &&
            read_resident(pager).heap_bytes + bytes - old_bytes <= pager->heap_bytes_max);
}

static struct mapping *find_mapping(const struct pager *pager, const struct block_header *header)
{
    struct mapping *mapping = &pager->mappings.items[pager->mappings.count - 1];
    while (mapping->start != header) {
        mapping--;
    }
    return mapping;
}

/* The disk's space is taken now, since a write to a mapping has no way to fail. */
static bool extend_file(struct pager *pager, int file, size_t bytes)
{
    do {
        pager->failure = file < 0 ? errno : posix_fallocate(file, 0, (off_t)bytes);
    } while (file >= 0 && pager->failure == EINTR);
    return pager->failure == 0;
}

/* These two give NULL on failure. */
static struct block_header *map_block(struct pager *pager, size_t bytes, bool grows)
{
    int file = file_open_temporary();
    void *start = MAP_FAILED;
    if (extend_file(pager, file, bytes)) {
        start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        pager->failure = start == MAP_FAILED ? errno : 0;
    }
    if (file >= 0 && (start == MAP_FAILED || !grows)) {
        (void)close(file);
    }
    if (start == MAP_FAILED) {
        return NULL;
    }
    /* Else one touch may bring megabytes back. */
    (void)madvise(start, bytes, MADV_RANDOM);
    (void)pthread_mutex_lock(&pager->lock);
    LIST_PUSH(pager->mappings, (struct mapping){start, bytes, grows ? file : -1});
    (void)pthread_mutex_unlock(&pager->lock);
    if (!pager->has_spilled) {
        begin_spilling(pager);
    }
    if (bytes >= TRIM_AT_BYTES) {
        trim_heap();
    }
    *(struct block_header *)start = (struct block_header){bytes, true};
    return start;
}

static struct block_header *remap_block(struct pager *pager, struct block_header *header, size_t bytes)
{
    struct mapping *mapping = find_mapping(pager, header);
    if (mapping->file < 0 || pager->failure != 0 || !extend_file(pager, mapping->file, bytes)) {
        return NULL;
    }
    (void)pthread_mutex_lock(&pager->lock);
    void *start = mremap(mapping->start, mapping->bytes, bytes, MREMAP_MAYMOVE);
    if (start != MAP_FAILED) {
        *mapping = (struct mapping){start, bytes, mapping->file};
        ((struct block_header *)start)->bytes = bytes;
    }
    (void)pthread_mutex_unlock(&pager->lock);
    return start != MAP_FAILED ? start : NULL;
}

static size_t block_bytes(size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) {
        memory_exhausted();
    }
    return sizeof(struct block_header) + bytes;
}

static struct block_header *new_block(struct pager *pager, size_t bytes, bool grows)
{
    struct block_header *header = belongs_in_heap(pager, bytes, 0) ? NULL : map_block(pager, bytes, grows);
    if (header == NULL) {
        header = memory_new(1, bytes);
        header->bytes = bytes;
        pager->heap_bytes += bytes;
    }
    return header;
}

void *pager_new(struct pager *pager, size_t count, size_t size)
{
    return pager == NULL ? memory_new(count, size) : new_block(pager, block_bytes(count, size), false) + 1;
}

/* NULL if it must be copied to a new block. */
static struct block_header *grow_block(struct pager *pager, struct block_header *header, size_t bytes)
{
    if (header->is_mapped) {
        return remap_block(pager, header, bytes);
    }
    struct block_header *larger =
        belongs_in_heap(pager, bytes, header->bytes) ? realloc(header, bytes) : NULL;
    if (larger != NULL) {
        pager->heap_bytes += bytes - larger->bytes;
        larger->bytes = bytes;
    }
    return larger;
}

void *pager_enlarge(struct pager *pager, void *items, size_t *room, size_t needed, size_t size)
{
    if (pager == NULL) {
        return memory_enlarge(items, room, needed, size);
    }
    *room = GREATER(GREATER(*room * 2, needed), 4);
    size_t bytes = block_bytes(*room, size);
    if (items == NULL) {
        return new_block(pager, bytes, true) + 1;
    }
    struct block_header *header = (struct block_header *)items - 1;
    size_t old_bytes = header->bytes - sizeof *header;
    struct block_header *larger = grow_block(pager, header, bytes);
    if (larger == NULL) {
        larger = new_block(pager, bytes, true);
        memcpy(larger + 1, items, LESSER(old_bytes, *room * size));
        pager_free(pager, items);
    }
    return larger + 1;
}

void pager_free(struct pager *pager, void *items)
{
    if (pager == NULL || items == NULL) {
        free(items);
        return;
    }
    struct block_header *header = (struct block_header *)items - 1;
    if (!header->is_mapped) {
        pager->heap_bytes -= header->bytes;
        free(header);
        return;
    }
    struct mapping *listed = find_mapping(pager, header);
    struct mapping mapping = *listed;
    (void)pthread_mutex_lock(&pager->lock);
    *listed = pager->mappings.items[--pager->mappings.count];
    (void)pthread_mutex_unlock(&pager->lock);
    (void)munmap(mapping.start, mapping.bytes);
    if (mapping.file >= 0) {
        (void)close(mapping.file);
    }
}

void *pager_adopt(struct pager *pager, void *items, size_t count, size_t size)
{
    void *copy = items != NULL ? memcpy(pager_new(pager, count, size), items, count * size) : NULL;
    free(items);
    return copy;
}
