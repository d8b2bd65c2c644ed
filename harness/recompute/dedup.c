/* A bucket holds runs: the run's first ordinal, the stream time before it, and its notes.
 *
 * Most keys come once. A first reading marks two bitmaps by hash, "seen" and "seen again", so that the second
 * unpacks only the few notes that may have a duplicate. */
#include "recompute/dedup.h"

#include "base/clock.h"
#include "base/ordered_pool.h"
#include "recompute/latest_state.h"

enum {
    BITS_PER_OCCURRENCE = 32,
    /* Most notes are shorter, and are copied as this many bytes, so each bucket of a run has as many to
     * spare. */
    USUAL_NOTE_BYTES = 32
};

struct dedup_job {
    struct hash_buckets *buckets;
    const struct dedup *rule;
    struct dedup_outcome *outcome;
};

struct bitmap_word {
    uint64_t seen, again;
};

struct bucket_task {
    size_t bucket;
    LIST(struct bitmap_word) bitmap;
    LIST(struct key_occurrence) occurrences;
    int64_t removed[2];
};

static size_t note_length(const char *note)
{
    return DEDUP_NOTE_HEAD_BYTES + (size_t)note[DEDUP_NOTE_HEAD_BYTES - 1];
}

static size_t note_bucket(const char *note)
{
    struct hash key;
    memcpy(&key, note, sizeof key);
    return hash_bucket_of(key);
}

void dedup_run_sort(struct dedup_run *run)
{
    memset(run->bytes, 0, sizeof run->bytes);
    memset(run->counts, 0, sizeof run->counts);
    if (run->notes.length == 0) {
        return;
    }
    const char *end = buffer_reserve(&run->notes, USUAL_NOTE_BYTES);
    for (const char *note = run->notes.data; note < end; note += note_length(note)) {
        run->bytes[note_bucket(note)] += (uint32_t)note_length(note);
        run->counts[note_bucket(note)]++;
    }
    char *places[HASH_BUCKET_COUNT];
    places[0] =
        buffer_reserve(&run->sorted, run->notes.length + (size_t)HASH_BUCKET_COUNT * USUAL_NOTE_BYTES);
    for (size_t i = 1; i < HASH_BUCKET_COUNT; i++) {
        places[i] = places[i - 1] + run->bytes[i - 1] + USUAL_NOTE_BYTES;
    }
    for (const char *note = run->notes.data; note < end;) {
        size_t length = note_length(note);
        char **place = &places[note_bucket(note)];
        if (length <= USUAL_NOTE_BYTES) {
            memcpy(*place, note, USUAL_NOTE_BYTES);
        } else {
            memcpy(*place, note, length);
        }
        *place += length;
        note += length;
    }
    run->notes.length = 0;
}

void dedup_run_release(struct dedup_run *run)
{
    buffer_free(&run->notes);
    buffer_free(&run->sorted);
}

bool dedup_add_run(struct hash_buckets *occurrences, const struct dedup_run *run, int64_t first_ordinal,
                   int64_t stream_time_ms, struct error *error)
{
    for (size_t i = 0, start = 0; i < HASH_BUCKET_COUNT; start += run->bytes[i++] + USUAL_NOTE_BYTES) {
        struct spool *bucket = &occurrences->buckets[i];
        if (run->counts[i] == 0) {
            continue;
        }
        pack_signed(&bucket->open, first_ordinal);
        pack_signed(&bucket->open, stream_time_ms);
        pack_span(&bucket->open, (struct span){run->sorted.data + start, run->bytes[i]});
        occurrences->counts[i] += run->counts[i];
        if (!spool_end_row(bucket, error)) {
            return false;
        }
    }
    return true;
}

static void unpack_occurrence(const struct dedup *rule, struct bucket_task *task, const char *note,
                              int64_t first_ordinal, int64_t stream_time_ms)
{
    struct unpacker in =
        unpacker_of((struct span){note + DEDUP_NOTE_HEAD_BYTES, (size_t)note[DEDUP_NOTE_HEAD_BYTES - 1]});
    uint64_t head = unpack_unsigned(&in);
    struct key_occurrence occurrence = {.version = unpack_decimal(&in),
                                        .ordinal = first_ordinal + (int64_t)(head >> 1),
                                        .filtered = (head & 1) != 0};
    memcpy(&occurrence.key, note, sizeof occurrence.key);
    if (rule->within_ms > 0) {
        occurrence.stream_time_ms = unpack_signed(&in);
        occurrence.stream_time_ms = GREATER(occurrence.stream_time_ms, stream_time_ms);
    }
    if (unpacker_more(&in)) {
        head = unpack_unsigned(&in);
        occurrence.operation = (enum operation)(head >> 1);
        occurrence.is_unique = (head & 1) != 0;
        occurrence.change_ms = unpack_signed(&in);
        occurrence.identity = unpack_unsigned(&in);
    }
    LIST_PUSH(task->occurrences, occurrence);
}

/* A truncate removes a row even if its key came only once. */
static bool needs_every_key(const struct dedup_job *job)
{
    return job->outcome->truncates != NULL && job->outcome->truncates->count > 0;
}

static bool read_bucket(const struct dedup_job *job, struct bucket_task *task, bool first_reading,
                        struct error *error)
{
    struct spool_reader reader = {.spool = &job->buckets->buckets[task->bucket]};
    bool takes_all = needs_every_key(job);
    enum read_result result;
    while ((result = spool_next_row(&reader, error)) == READ_OK) {
        int64_t first_ordinal = unpack_signed(&reader.in);
        int64_t stream_time_ms = unpack_signed(&reader.in);
        struct span notes = unpack_span(&reader.in);
        for (const char *note = notes.data; note < notes.data + notes.length; note += note_length(note)) {
            struct hash key;
            memcpy(&key, note, sizeof key);
            struct bitmap_word *word = &task->bitmap.items[(uint128)key.high * task->bitmap.count >> 64];
            uint64_t bit = UINT64_C(1) << (key.low >> 58);
            if (first_reading) {
                word->again |= word->seen & bit;
                word->seen |= bit;
            } else if ((word->again & bit) != 0 || takes_all) {
                unpack_occurrence(job->rule, task, note, first_ordinal, stream_time_ms);
            }
        }
    }
    spool_reader_close(&reader);
    return result == READ_END;
}

/* A null version is below every other. */
static int compare_versions(struct decimal a, struct decimal b)
{
    return decimal_is_null(a) || decimal_is_null(b) ? decimal_is_null(b) - decimal_is_null(a)
                                                    : decimal_compare(a, b);
}

/* Slots hold the index, plus one, of each key's latest first occurrence. */
static void place(const struct dedup *rule, struct key_occurrence *occurrences, uint32_t index,
                  uint32_t *slots, size_t mask)
{
    struct key_occurrence *occurrence = &occurrences[index];
    size_t at = occurrence->key.low & mask;
    while (slots[at] != 0 && !hash_equal(occurrences[slots[at] - 1].key, occurrence->key)) {
        at = (at + 1) & mask;
    }
    if (slots[at] == 0 ||
        occurrence->stream_time_ms - occurrences[slots[at] - 1].stream_time_ms > rule->within_ms) {
        occurrence->forgotten = slots[at] != 0;
        slots[at] = index + 1;
        occurrence->first = occurrence->kept = index;
        return;
    }
    occurrence->first = slots[at] - 1;
    struct key_occurrence *first = &occurrences[occurrence->first];
    if (rule->keep == KEEP_LAST ||
        (rule->keep == KEEP_HIGHEST &&
         compare_versions(occurrence->version, occurrences[first->kept].version) > 0)) {
        first->kept = index;
    }
}

/* Each record is in one bucket, so no two threads write one role. */
static void assign_roles(const struct dedup_job *job, struct bucket_task *task)
{
    struct key_occurrence *occurrences = task->occurrences.items;
    uint8_t *roles = job->outcome->roles;
    size_t slot_count = 16;
    while (slot_count < task->occurrences.count * 2) {
        slot_count *= 2;
    }
    uint32_t *slots = memory_new(slot_count, sizeof *slots);
    for (uint32_t i = 0; i < task->occurrences.count; i++) {
        place(job->rule, occurrences, i, slots, slot_count - 1);
    }
    free(slots);
    if (job->outcome->replacements != NULL) {
        latest_state_assign(occurrences, task->occurrences.count, job->outcome);
        for (size_t i = 0; i < task->occurrences.count; i++) {
            task->removed[occurrences[i].filtered] += roles[occurrences[i].ordinal] >= DEDUP_REMOVED;
        }
        return;
    }
    for (size_t i = 0; i < task->occurrences.count; i++) {
        const struct key_occurrence *kept = &occurrences[occurrences[occurrences[i].first].kept];
        if (occurrences[i].forgotten && kept == &occurrences[i]) {
            roles[kept->ordinal] = DEDUP_FORGOTTEN;
        } else if (kept != &occurrences[i]) {
            bool same = compare_versions(occurrences[i].version, kept->version) == 0;
            roles[occurrences[i].ordinal] = same ? DEDUP_REMOVED : DEDUP_SUPERSEDED;
            roles[kept->ordinal] =
                same && roles[kept->ordinal] != DEDUP_CORRECTS ? DEDUP_KEPT : DEDUP_CORRECTS;
            task->removed[occurrences[i].filtered]++;
        }
    }
}

static bool settle_bucket(void *context, size_t worker, void *item, struct error *error)
{
    (void)worker;
    const struct dedup_job *job = context;
    struct bucket_task *task = item;
    size_t words = job->buckets->counts[task->bucket] * BITS_PER_OCCURRENCE / 64 + 1;
    task->bitmap.items =
        memory_reserve(task->bitmap.items, &task->bitmap.capacity, words, sizeof *task->bitmap.items);
    task->bitmap.count = words;
    memset(task->bitmap.items, 0, words * sizeof *task->bitmap.items);
    task->occurrences.count = 0;
    task->removed[0] = task->removed[1] = 0;
    if (!read_bucket(job, task, true, error) || !read_bucket(job, task, false, error)) {
        return false;
    }
    assign_roles(job, task);
    return true;
}

static bool finish_bucket(void *context, void *item, struct error *error)
{
    const struct dedup_job *job = context;
    const struct bucket_task *task = item;
    job->outcome->removed[0] += task->removed[0];
    job->outcome->removed[1] += task->removed[1];
    spool_clear(&job->buckets->buckets[task->bucket]);
    return clock_check(error);
}

static void release_task(void *item)
{
    struct bucket_task *task = item;
    free(task->bitmap.items);
    free(task->occurrences.items);
}

bool dedup_settle(struct hash_buckets *occurrences, const struct dedup *rule, size_t threads,
                  struct dedup_outcome *outcome, struct error *error)
{
    struct dedup_job job = {occurrences, rule, outcome};
    struct ordered_pool *thread_pool = ordered_pool_new(&(struct ordered_pool_plan){
        threads, sizeof(struct bucket_task), &job, settle_bucket, finish_bucket, release_task});
    if (outcome->truncates != NULL) {
        latest_state_drop_repeats(outcome->truncates);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < HASH_BUCKET_COUNT; i++) {
        if (occurrences->counts[i] > !needs_every_key(&job)) {
            ((struct bucket_task *)ordered_pool_item(thread_pool))->bucket = i;
            ok = ordered_pool_pass(thread_pool, error);
        }
    }
    ok = ok && ordered_pool_drain(thread_pool, error);
    ordered_pool_free(thread_pool);
    return ok;
}
