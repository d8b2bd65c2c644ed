#include "explain/rows/what_if.h"

#include <math.h>

enum {
    /* Events and rows that all the questions of a search may read between them. */
    WORK_MAX = 5000000,
    QUESTIONS_LEAST = 8
};

/* A row that is not there is further from the published one than any row that is. */
#define DISTANCE_OF_ROW 1.5

static const struct trial NO_ANSWER = {INFINITY};

static void add_to_lane(struct what_if *search, struct interner *numbers, uint32_t input, int32_t partition,
                        int64_t ordinal)
{
    int64_t place = (int64_t)input << 32 | (uint32_t)partition;
    uint32_t number = interner_add(numbers, INTERNER_KEY(place));
    if (number >= search->lanes.count) {
        LIST_PUSH(search->lanes, (struct event_lane){input, partition});
    }
    LIST_PUSH(search->lanes.items[number].ordinals, ordinal);
}

static void find_lanes(struct what_if *search)
{
    const struct arrivals *arrivals = search->rows->arrivals;
    struct interner numbers = {0};
    bool has_partitions[INPUTS_MAX] = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t i = 0; i < arrivals->count; i++) {
            const struct arrived_event *arrival = &arrivals->items[i];
            has_partitions[arrival->input] |= arrival->partition > 0;
            if (arrival->counts && arrival_is_of(arrival, search->rows->truth->inputs_read) &&
                (arrival->marks & MARK_CLOSING) == 0 && (pass == 0 || has_partitions[arrival->input])) {
                add_to_lane(search, &numbers, arrival->input, pass == 0 ? arrival->partition : PARTITION_NONE,
                            i);
            }
        }
    }
    interner_free(&numbers);
}

static long double gap_between(struct span a, struct span b)
{
    struct decimal x;
    struct decimal y;
    return a.data != NULL && b.data != NULL && decimal_parse(a, &x) == DECIMAL_OK &&
                   decimal_parse(b, &y) == DECIMAL_OK
               ? fabsl(decimal_approximate(x) - decimal_approximate(y))
               : INFINITY;
}

/* From a half to one and a half, and the less the nearer its numbers have come to the published ones. */
static double measure_row(const struct what_if *search, const struct row_table *answer, uint32_t key)
{
    const struct row_comparison *rows = search->rows;
    const struct table_row *tried = row_table_first(answer, key);
    const struct table_row *published = row_table_first(&rows->published, key);
    const struct table_row *expected = row_table_first(&rows->truth->expected, key);
    int64_t copies = llabs(row_table_count(answer, key) - row_table_count(&rows->published, key));
    if (tried == NULL || published == NULL || (copies > 0 && !rows->may_repeat)) {
        return DISTANCE_OF_ROW * (double)copies;
    }
    struct unpacker in[] = {unpacker_of(tried->values), unpacker_of(published->values),
                            unpacker_of(expected != NULL ? expected->values : published->values)};
    double sum = 0;
    while (unpacker_more(&in[0])) {
        struct span now = unpack_span(&in[0]);
        struct span wanted = unpack_span(&in[1]);
        long double first_gap = gap_between(unpack_span(&in[2]), wanted);
        long double gap = gap_between(now, wanted);
        bool is_same =
            now.data == NULL || wanted.data == NULL ? now.data == wanted.data : span_equal(now, wanted);
        sum += is_same                                           ? 0
               : isfinite(gap) && isfinite(first_gap) && gap > 0 ? (double)(gap / (gap + first_gap))
                                                                 : 1;
    }
    return 0.5 + sum / (double)GREATER(answer->columns->query.value_count, 1);
}

static struct trial measure(struct what_if *search, const struct row_table *answer, bool lists_wrong_keys)
{
    const struct row_comparison *rows = search->rows;
    struct trial trial = {0};
    for (size_t i = 0; i < search->wrong_keys.count; i++) {
        trial.moved += !row_table_agrees(answer, what_if_answer(search), search->wrong_keys.items[i], false);
    }
    search->wrong_keys.count = lists_wrong_keys ? 0 : search->wrong_keys.count;
    for (uint32_t key = 0; key < GREATER(answer->firsts.count, rows->published.firsts.count); key++) {
        if (!row_comparison_agrees(rows, answer, key) && row_comparison_judges(rows, answer, key)) {
            trial.distance += measure_row(search, answer, key);
            if (lists_wrong_keys) {
                LIST_PUSH(search->wrong_keys, key);
            }
        }
    }
    return trial;
}

static enum suspicion suspect(const struct signed_row *rows, size_t count, const bool *is_wrong,
                              bool is_by_id)
{
    bool any_wrong = false;
    bool any_published = false;
    for (size_t i = 0; rows != NULL && i < count && !(any_wrong && (any_published || !is_by_id)); i++) {
        any_wrong |= is_wrong[rows[i].key];
        any_published |= rows[i].is_published;
    }
    return !any_wrong                   ? (count > 0 ? SUSPICION_CLEAR : SUSPICION_SILENT)
           : is_by_id && !any_published ? SUSPICION_ABSENT
                                        : SUSPICION_SUSPECT;
}

static void find_suspects(struct what_if *search)
{
    const struct row_comparison *rows = search->rows;
    bool *is_wrong = memory_new(interner_count(&rows->truth->columns.keys), sizeof *is_wrong);
    struct row_lookup lookup = {0};
    for (size_t i = 0; i < search->wrong_keys.count; i++) {
        is_wrong[search->wrong_keys.items[i]] = true;
    }
    for (size_t input = 0; input < rows->arrivals->contract->input_count; input++) {
        if ((rows->truth->inputs_read >> input & 1) == 0) {
            continue;
        }
        row_lookup_build(&lookup, search->links, input, what_if_answer(search));
        /* Events of one row come together often, and with no link they all have every row. */
        struct {
            const struct signed_row *first;
            size_t count;
            enum suspicion suspicion;
        } last = {0};
        for (int64_t i = 0; i < rows->arrivals->count; i++) {
            if (arrival_is_of(&rows->arrivals->items[i], 1U << input)) {
                const struct signed_row *first = NULL;
                size_t count = row_lookup_find(&lookup, search->links, i, &first);
                if (first != last.first || count != last.count) {
                    last.first = first;
                    last.count = count;
                    last.suspicion = suspect(first, count, is_wrong, search->links->inputs[input].is_by_id);
                }
                search->suspicions[i] = (uint8_t)last.suspicion;
            }
        }
    }
    free(lookup.items);
    free(is_wrong);
}

void what_if_init(struct what_if *search, struct row_comparison *rows, const struct event_links *links,
                  struct error *error)
{
    int64_t affordable = WORK_MAX / (1 + rows->arrivals->count + rows->truth->expected.row_count);
    *search = (struct what_if){
        rows,
        links,
        .error = error,
        .questions_left = (int)LESSER(GREATER(affordable, QUESTIONS_LEAST), rows->truth->questions_max),
        .suspicions = memory_new((size_t)rows->arrivals->count, 1),
        .has_no_effect = memory_new((size_t)rows->arrivals->count, 1)};
    find_lanes(search);
    search->distance = measure(search, &rows->truth->expected, true).distance;
    find_suspects(search);
}

void what_if_release(struct what_if *search)
{
    for (size_t i = 0; i < search->lanes.count; i++) {
        free(search->lanes.items[i].ordinals.items);
    }
    free(search->lanes.items);
    interner_free(&search->tried);
    free(search->trials.items);
    free(search->accepted.items);
    free(search->rivals.items);
    row_table_release(&search->answer);
    free(search->wrong_keys.items);
    free(search->suspicions);
    free(search->has_no_effect);
}

static bool ask(struct what_if *search, const struct event_changes *changes, struct row_table *answer)
{
    enum read_result result =
        search->is_interrupted ? READ_FAILED
                               : truth_ask(search->rows->truth, &(struct question){QUESTION_ROWS, *changes},
                                           false, answer, search->error);
    search->is_interrupted = result == READ_FAILED;
    return result == READ_OK;
}

struct trial what_if_try(struct what_if *search, const struct event_changes *changes)
{
    struct buffer name = {0};
    event_changes_pack(&name, changes);
    uint64_t hash = span_hash(buffer_span(&name));
    buffer_free(&name);
    uint32_t number = interner_add(&search->tried, INTERNER_KEY(hash));
    if (number == search->trials.count) {
        struct row_table answer = {0};
        bool is_answered =
            changes->count > 0 && search->questions_left-- > 0 && ask(search, changes, &answer);
        LIST_PUSH(search->trials, changes->count == 0 ? measure(search, &search->rows->truth->expected, false)
                                  : is_answered       ? measure(search, &answer, false)
                                                      : NO_ANSWER);
        row_table_release(&answer);
    }
    return search->trials.items[number];
}

/* An event that is changed already stays as it is. */
static struct event_changes with_accepted(const struct what_if *search, const struct event_changes *more)
{
    struct event_changes all = {0};
    for (size_t i = 0; i < search->accepted.count; i++) {
        LIST_PUSH(all, search->accepted.items[i]);
    }
    for (size_t i = 0; i < more->count; i++) {
        if (event_changes_sign(&search->accepted, more->items[i].ordinal) == 0) {
            LIST_PUSH(all, more->items[i]);
        }
    }
    LIST_SORT(all, memory_order_int64);
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        all.items[kept] = all.items[i];
        kept += kept == 0 || all.items[kept - 1].ordinal != all.items[i].ordinal;
    }
    all.count = kept;
    return all;
}

struct trial what_if_try_more(struct what_if *search, const struct event_changes *more)
{
    struct event_changes all = with_accepted(search, more);
    struct trial trial = what_if_try(search, &all);
    free(all.items);
    return trial;
}

bool what_if_accept(struct what_if *search, const struct event_changes *more)
{
    struct event_changes all = with_accepted(search, more);
    struct row_table answer = {0};
    if (!ask(search, &all, &answer)) {
        free(all.items);
        return false;
    }
    search->distance = measure(search, &answer, true).distance;
    free(search->accepted.items);
    row_table_release(&search->answer);
    search->accepted = all;
    search->answer = answer;
    if (search->distance > 0) {
        find_suspects(search);
    }
    return true;
}

double what_if_prune(struct what_if *search, struct event_changes *more)
{
    double distance = what_if_try_more(search, more).distance;
    struct event_changes rest = {0};
    for (size_t size = (more->count + 1) / 2; size > 0 && search->questions_left > 0;
         size = size > 4 ? size / 4 : size > 1) {
        for (size_t first = 0; first < more->count && search->questions_left > 0;) {
            rest.count = 0;
            for (size_t i = 0; i < more->count; i++) {
                if (i < first || i >= first + size) {
                    LIST_PUSH(rest, more->items[i]);
                }
            }
            double without = what_if_try_more(search, &rest).distance;
            if (without > distance) {
                first += size;
                continue;
            }
            struct event_changes larger = *more;
            *more = rest;
            rest = larger;
            distance = without;
        }
    }
    free(rest.items);
    return distance;
}

void proposal_offer(struct proposal *best, const struct event_changes *changes, double distance)
{
    if (distance < best->distance) {
        best->distance = distance;
        best->changes.count = 0;
        for (size_t i = 0; i < changes->count; i++) {
            LIST_PUSH(best->changes, changes->items[i]);
        }
    }
}
