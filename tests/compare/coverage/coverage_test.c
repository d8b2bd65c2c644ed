/* A right pipeline, seen through snapshots that are damaged at random, never fails; and one wrong cell inside
 * the period that the verdict names never passes. The pipeline's rows are added up here. */
#include <stdio.h>

#include "base/file.h"
#include "base/random.h"
#include "compare/coverage/coverage.h"
#include "judge/judgement.h"
#include "packet/gaps.h"
#include "support/rows.h"
#include "support/setup.h"

enum {
    SEEDS = 25,
    EVENTS = 240,
    WINDOWS = 12,
    GROUPS = 3,
    PARTITIONS = 3,
    WINDOW_S = 600,
    LATENESS_S = 60,
    EPOCH_S = 1772323200
};

enum form {
    PLAIN,
    DUMP,
    CAPTURE
};

enum damage {
    CUT_START = 1 << 0, /* by retention, in a capture */
    CUT_END = 1 << 1,   /* by an open transaction, in a capture */
    CUT_MIDDLE = 1 << 2,
    COMPACT = 1 << 3,
    REORDER = 1 << 4,
    FUTURE_EVENT = 1 << 5,
    CUT_RESULTS = 1 << 6,
    RESULTS_HELD = 1 << 7,
    GROUP_BEHIND = 1 << 8,
    LOSE_PARTITION = 1 << 9,
    CUT_PAUSE = 1 << 10, /* a stretch that may leave events in every window */
    LIMIT_BY_GROUP = 1 << 11
};

static const struct example {
    const char *name;
    enum form form;
    unsigned damages; /* each seed takes some of them */
    int least_passes; /* so that no row holds by being always inconclusive */
} rows[] = {
    {"a whole file", PLAIN, 0, SEEDS},
    {"a file in any order", PLAIN, REORDER, SEEDS},
    {"a file with an event from the future", PLAIN, FUTURE_EVENT | REORDER, SEEDS - 5},
    {"a file that is cut", PLAIN, CUT_START | CUT_END | CUT_MIDDLE | CUT_RESULTS, 1},
    {"a file that is cut and reordered", PLAIN, CUT_START | CUT_END | REORDER | FUTURE_EVENT, 1},
    {"a file that lacks a short stretch", PLAIN, CUT_PAUSE, 1},
    {"a file that is sorted by group and cut short", PLAIN, LIMIT_BY_GROUP, 1},
    {"a dump that lacks a partition", DUMP, LOSE_PARTITION | CUT_END | COMPACT, 1},
    {"a dump with an event from the future", DUMP, FUTURE_EVENT, SEEDS},
    {"a dump that is cut or compacted", DUMP, CUT_START | CUT_END | COMPACT | CUT_RESULTS | FUTURE_EVENT, 1},
    {"a capture with an event from the future", CAPTURE, FUTURE_EVENT, SEEDS},
    {"a capture of expired or compacted topics", CAPTURE, CUT_START | COMPACT | CUT_RESULTS, 1},
    {"a capture of work in progress", CAPTURE, CUT_END | RESULTS_HELD | GROUP_BEHIND, 1},
};

struct sale {
    int id, sent_s, time_s, group, partition, offset, amount;
    int sort_key;
    bool lost; /* to the snapshot */
};

struct figures {
    int count, sum;
    int published_s; /* 0 if there is no row in the snapshot */
};

struct trial {
    struct random random;
    enum form form;
    unsigned damages;
    bool appends;
    struct sale sales[EVENTS];
    struct figures cells[WINDOWS][GROUPS];
    int processed; /* how many of the sales the pipeline has read */
    int results_from_s, results_until_s;
    int cut_start_s[PARTITIONS], cut_end_s[PARTITIONS], compacted_s;
};

static int draw(struct trial *trial, int bound)
{
    return (int)random_below(&trial->random, (uint64_t)bound);
}

static int64_t instant_ms(int seconds)
{
    return (EPOCH_S + (int64_t)seconds) * SECOND_MS;
}

static void make_sales(struct trial *trial)
{
    int offsets[PARTITIONS] = {0};
    int future = (trial->damages & FUTURE_EVENT) != 0 ? draw(trial, EVENTS - 20) : -1;
    for (int i = 0; i < EVENTS; i++) {
        int sent_s = LATENESS_S + i * (WINDOWS * WINDOW_S - 2 * LATENESS_S) / EVENTS;
        int partition = trial->form == PLAIN ? 0 : i % PARTITIONS;
        int time_s = i == future ? 20 * 24 * 3600 : sent_s - draw(trial, LATENESS_S);
        trial->sales[i] = (struct sale){
            i, sent_s, time_s, draw(trial, GROUPS), partition, offsets[partition]++, 1 + draw(trial, 1000000),
            i};
    }
}

/* It refuses events from the future. Under append, it publishes a window once every partition has passed it.
 */
static void run_pipeline(struct trial *trial)
{
    int clocks_s[PARTITIONS] = {0};
    trial->processed = (trial->damages & GROUP_BEHIND) != 0 ? EVENTS / 2 + draw(trial, EVENTS / 2) : EVENTS;
    for (int i = 0; i < trial->processed; i++) {
        const struct sale *sale = &trial->sales[i];
        if (sale->time_s > sale->sent_s) {
            continue;
        }
        struct figures *cell = &trial->cells[sale->time_s / WINDOW_S][sale->group];
        *cell =
            (struct figures){cell->count + 1, cell->sum + sale->amount, trial->appends ? 0 : sale->sent_s};
        clocks_s[sale->partition] = GREATER(clocks_s[sale->partition], sale->time_s);
        int watermark_s =
            trial->form == PLAIN ? clocks_s[0] : LESSER(clocks_s[0], LESSER(clocks_s[1], clocks_s[2]));
        for (int n = 0; trial->appends && n < (watermark_s - LATENESS_S) / WINDOW_S * GROUPS; n++) {
            cell = &trial->cells[n / GROUPS][n % GROUPS];
            cell->published_s = cell->count > 0 && cell->published_s == 0 ? sale->sent_s : cell->published_s;
        }
    }
}

static int by_sort_key(const void *left, const void *right)
{
    const struct sale *a = left;
    const struct sale *b = right;
    return a->sort_key != b->sort_key ? ORDER(a->sort_key, b->sort_key) : ORDER(a->id, b->id);
}

static void damage_input(struct trial *trial)
{
    const int half_s = WINDOWS * WINDOW_S / 2;
    unsigned damages = trial->damages;
    int middle_s = (damages & CUT_MIDDLE) != 0 ? 2 * WINDOW_S + draw(trial, half_s) : INT32_MAX;
    trial->compacted_s = (damages & COMPACT) != 0 ? draw(trial, half_s) : 0;
    for (int p = 0; p < PARTITIONS; p++) {
        /* Retention may empty a partition. In a dump, nothing would show that. */
        bool emptied = trial->form == CAPTURE && p == 1 && draw(trial, 5) == 0;
        trial->cut_start_s[p] = (damages & CUT_START) == 0 ? 0
                                : emptied                  ? 2 * half_s
                                                           : draw(trial, half_s - 2 * WINDOW_S);
        trial->cut_end_s[p] =
            2 * half_s - ((damages & CUT_END) != 0 ? draw(trial, half_s - 2 * WINDOW_S) : 0);
    }
    int order = (damages & LIMIT_BY_GROUP) != 0 ? 2 : (damages & REORDER) != 0 ? draw(trial, 5) : -1;
    int limit = (damages & LIMIT_BY_GROUP) != 0 ? EVENTS / 2 + draw(trial, EVENTS / 3) : EVENTS;
    int pause_s = (damages & CUT_PAUSE) != 0 ? 2 * WINDOW_S + draw(trial, half_s) : INT32_MAX;
    for (int i = 0; i < EVENTS; i++) {
        struct sale *sale = &trial->sales[i];
        sale->lost = sale->sent_s < trial->cut_start_s[sale->partition] ||
                     sale->sent_s >= trial->cut_end_s[sale->partition] ||
                     (sale->sent_s >= middle_s && sale->sent_s - middle_s < 2 * WINDOW_S + 2 * LATENESS_S) ||
                     (sale->sent_s >= pause_s && sale->sent_s - pause_s < WINDOW_S) ||
                     ((damages & LOSE_PARTITION) != 0 && sale->partition == 1) ||
                     (sale->sent_s < trial->compacted_s && draw(trial, 3) == 0);
        const int keys[] = {i, -i, sale->time_s, sale->group, sale->amount, draw(trial, 4)};
        sale->sort_key = keys[order + 1];
    }
    memory_sort(trial->sales, EVENTS, sizeof *trial->sales, by_sort_key);
    for (int i = limit; i < EVENTS; i++) {
        trial->sales[i].lost = true;
    }
    trial->results_from_s = (damages & CUT_RESULTS) != 0 ? draw(trial, half_s) : 0;
    trial->results_until_s = 2 * half_s - ((damages & RESULTS_HELD) != 0 ? draw(trial, half_s) : 0);
}

static void write_input(const struct trial *trial, struct packet_writer *writer)
{
    struct record_sink sink = packet_add_stream(writer, STREAM_INPUT, "in");
    struct partition_fact facts[PARTITIONS] = {0};
    struct error error;
    for (int i = 0; i < EVENTS; i++) {
        const struct sale *sale = &trial->sales[i];
        struct partition_fact *fact = &facts[sale->partition];
        char value[100];
        (void)snprintf(value, sizeof value, "{\"id\":%d,\"at\":%lld,\"g\":%d,\"v\":%d}", sale->id,
                       (long long)instant_ms(sale->time_s), sale->group, sale->amount);
        struct record record = {sale->partition, .offset = sale->offset,
                                .timestamp_ms = instant_ms(sale->sent_s), .value = span_of(value)};
        if (trial->form == PLAIN) {
            record = (struct record){PARTITION_NONE, .offset = i + 1, .timestamp_ms = TIME_NONE,
                                     .value = record.value};
        }
        fact->committed += sale->id < trial->processed;
        if (!sale->lost) {
            fact->whole = fact->end_offset == 0 ? sale->offset == 0 : fact->whole;
            fact->end_offset = sale->offset + 1;
            assert_ok(sink.take(sink.context, &record, &error), &error);
        }
    }
    for (int p = 0; trial->form != PLAIN && p < PARTITIONS; p++) {
        facts[p].partition = p;
        facts[p].committed = trial->form == CAPTURE ? facts[p].committed : -1;
        packet_set_partition(writer, &facts[p]);
    }
}

static void write_gaps(const struct trial *trial, struct packet_writer *writer)
{
    const struct {
        enum damage damage;
        enum gap_kind kind;
        const char *stream;
        const int *seconds;
        int partitions;
    } gaps[] = {
        {CUT_START, GAP_DELETED, STREAM_INPUT, trial->cut_start_s, PARTITIONS},
        {CUT_END, GAP_OPEN_TRANSACTION, STREAM_INPUT, trial->cut_end_s, PARTITIONS},
        {COMPACT, GAP_COMPACTED, STREAM_INPUT, &trial->compacted_s, 1},
        {CUT_RESULTS, GAP_DELETED, STREAM_RESULTS "m", &trial->results_from_s, 1},
        {RESULTS_HELD, GAP_OPEN_TRANSACTION, STREAM_RESULTS "m", &trial->results_until_s, 1},
    };
    packet_set_text(writer, META_CLUSTER, "external");
    packet_set_integer(writer, META_READ_AT, instant_ms(WINDOWS * WINDOW_S));
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        for (int p = 0; (trial->damages & gaps[i].damage) != 0 && p < gaps[i].partitions; p++) {
            gap_record(writer, gaps[i].stream,
                       (struct gap_fact){gaps[i].kind, p, instant_ms(gaps[i].seconds[p])});
        }
    }
}

static void write_results(const struct trial *trial, struct packet_writer *writer)
{
    struct record_sink sink = packet_add_stream(writer, STREAM_RESULTS "m", "out");
    struct error error;
    int64_t offset = trial->results_from_s;
    for (int n = 0; n < WINDOWS * GROUPS; n++) {
        const struct figures *cell = &trial->cells[n / GROUPS][n % GROUPS];
        int start_s = n / GROUPS * WINDOW_S;
        char value[100];
        (void)snprintf(value, sizeof value, "{\"window_start\":%lld,\"g\":%d,\"n\":%d,\"total\":%d}",
                       (long long)instant_ms(start_s), n % GROUPS, cell->count, cell->sum);
        struct record record = {trial->form == PLAIN ? PARTITION_NONE : 0, .offset = offset,
                                .timestamp_ms = instant_ms(cell->published_s), .value = span_of(value)};
        if (cell->published_s > 0 && cell->published_s < trial->results_until_s &&
            (trial->form == PLAIN ? start_s : cell->published_s) >= trial->results_from_s) {
            offset++;
            assert_ok(sink.take(sink.context, &record, &error), &error);
        }
    }
}

struct outcome {
    enum verdict verdict;
    struct window period;
    const char *summary;
};

static struct outcome judge(const struct trial *trial, struct arena *arena)
{
    struct error error;
    const char *folder = NULL;
    assert_ok(file_make_scratch(&folder, arena, &error), &error);
    const char *path = file_join(arena, folder, "packet.db");
    struct setup *setup = setup_from_texts(
        NULL,
        arena_printf(arena,
                     "topics: {input: in}\nwatermark: {scope: min}\nresults: {m: {topic: out, mode: %s}}",
                     trial->appends ? "append" : "upsert"),
        "events: {id: id, time: {field: at, format: epoch_ms}, fields: {g: integer, v: integer}}\n"
        "metrics: [{name: m, window: 10m, group_by: [g], measures: {n: count, total: {sum: v}}, "
        "lateness: {allowed: 1m, max_dropped: 5%}}]");
    struct packet_writer *writer = NULL;
    struct packet *packet = NULL;
    struct judgement *judgement = NULL;
    assert_ok(packet_writer_new(&writer, path, "reconcile", "test", setup, &error), &error);
    write_input(trial, writer);
    write_results(trial, writer);
    if (trial->form == CAPTURE) {
        write_gaps(trial, writer);
    }
    assert_ok(packet_writer_finish(writer, &error), &error);
    packet_writer_free(writer);
    assert_ok(packet_open(&packet, path, &error) && judgement_new(&judgement, packet, setup, NULL, &error),
              &error);
    file_remove_tree(folder);
    struct outcome outcome = {judgement->overall.verdict,
                              judgement->analysis->comparisons.items[0]->coverage->period,
                              arena_text(arena, span_of(judgement->overall.summary))};
    judgement_free(judgement);
    packet_close(packet);
    setup_free(setup);
    return outcome;
}

/* The first and last windows of the period are the likeliest to be let off, so they are chosen most. */
static void plant_wrong_cell(struct trial *trial, struct window period)
{
    int first = (int)((period.start_ms - instant_ms(0)) / (WINDOW_S * SECOND_MS));
    int last = (int)((period.end_ms - instant_ms(0)) / (WINDOW_S * SECOND_MS)) - 1;
    assert_true(first >= 0 && first <= last && last < WINDOWS);
    const int windows[] = {first, last, first + draw(trial, last - first + 1)};
    struct figures *row = trial->cells[windows[draw(trial, 3)]];
    int group = draw(trial, GROUPS);
    while (row[group].published_s == 0) {
        group = (group + 1) % GROUPS;
    }
    const struct figures right = row[group];
    const struct figures wrong[] = {{right.count + 1, right.sum + 777, right.published_s},
                                    {right.count, right.sum + 1, right.published_s},
                                    {right.count - 1, right.sum - 777, right.published_s},
                                    {right.count * 10, right.sum * 10, right.published_s},
                                    {0}};
    row[group] = wrong[draw(trial, COUNT_OF(wrong))];
}

static void check_row(void **state)
{
    const struct example *row = *state;
    int passes = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct arena arena = {0};
        struct trial trial = {random_seeded(seed, row->damages), row->form, .appends = seed % 2 == 0};
        trial.damages = row->damages & (seed % 3 == 0 ? ~0U : (unsigned)random_next(&trial.random));
        make_sales(&trial);
        run_pipeline(&trial);
        damage_input(&trial);
        struct outcome right = judge(&trial, &arena);
        if (right.verdict == VERDICT_FAIL) {
            FAIL("seed %d, damages %#x: a right pipeline fails: %s", (int)seed, trial.damages, right.summary);
        }
        passes += right.verdict == VERDICT_PASS;
        if (right.period.start_ms != TIME_NONE) {
            plant_wrong_cell(&trial, right.period);
            struct outcome wrong = judge(&trial, &arena);
            if (wrong.verdict == VERDICT_PASS) {
                FAIL("seed %d, damages %#x: a wrong cell passes: %s. Without it: %s", (int)seed,
                     trial.damages, wrong.summary, right.summary);
            }
        }
        arena_free(&arena);
    }
    assert_in_range(passes, row->least_passes, SEEDS);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
