#include "base/text.h"
#include "compare/cell_view.h"
#include "compare/rows/row_view.h"
#include "examine/examine.h"
#include "judge/diff/findings_diff.h"
#include "wire/json/write.h"

enum {
    IDS_SHOWN = 3
};

/* Named values of two sides. */
struct value_pairs {
    struct interner names;
    LIST(struct value_pair { const char *values[2]; }) values;
    struct arena arena;
};

static void put(struct value_pairs *pairs, int side, const char *name, const char *value)
{
    uint32_t index = interner_add(&pairs->names, span_of(name));
    while (pairs->values.count <= index) {
        LIST_PUSH(pairs->values, (struct value_pair){0});
    }
    pairs->values.items[index].values[side] = value;
}

/* Lists those that differ, frees the pairs, and returns whether any did. */
static bool write_pairs(struct listing *listing, struct value_pairs *pairs, const char *name,
                        const char *title)
{
    bool any = false;
    listing_open(listing, name, title);
    for (uint32_t i = 0; i < pairs->values.count; i++) {
        const char *const *values = pairs->values.items[i].values;
        const char *unset = listing->form == LISTING_TEXT ? "(not set)" : NULL;
        if ((values[0] == NULL) != (values[1] == NULL) ||
            !span_equal(span_of(values[0]), span_of(values[1]))) {
            listing_span(listing, "name", interner_key(&pairs->names, i));
            listing_text(listing, "a", values[0] != NULL ? values[0] : unset);
            listing_text(listing, "b", values[1] != NULL ? values[1] : unset);
            listing_end_row(listing);
            any = true;
        }
    }
    listing_close(listing);
    interner_free(&pairs->names);
    free(pairs->values.items);
    arena_free(&pairs->arena);
    *pairs = (struct value_pairs){0};
    return any;
}

static void put_run(struct value_pairs *pairs, int side, const struct judgement *judgement)
{
    static const char *const names[] = {META_KIND, META_CLUSTER, META_SEED};
    const struct analysis *analysis = judgement->analysis;
    put(pairs, side, "verdict", verdict_names[judgement->overall.verdict]);
    for (size_t i = 0; i < judgement->results.count; i++) {
        put(pairs, side, arena_printf(&pairs->arena, "check %s", judgement->results.items[i].name),
            verdict_names[judgement->results.items[i].outcome.verdict]);
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        put(pairs, side, names[i], facts_text(analysis->facts, names[i]));
    }
    put(pairs, side, "events", arena_printf(&pairs->arena, "%lld", (long long)analysis->ledger->input_count));
    for (size_t i = 0; analysis->contract->input_count > 1 && i < analysis->contract->input_count; i++) {
        put(pairs, side, arena_printf(&pairs->arena, "events of %s", analysis->contract->inputs[i].name),
            arena_printf(&pairs->arena, "%lld", (long long)analysis->ledger->inputs[i].records));
    }
    put(pairs, side, "snapshot", analysis->snapshot_sha256);
}

static void put_versions(struct value_pairs *pairs, int side, const struct facts *facts)
{
    for (size_t i = 0; i < facts->meta.count; i++) {
        if (span_starts(span_of(facts->meta.items[i].name), META_VERSION)) {
            put(pairs, side, facts->meta.items[i].name + strlen(META_VERSION), facts->meta.items[i].value);
        }
    }
}

/* Every leaf under its path as --set would name it, so that the order of keys and of metrics is no change. */
static void put_node(struct value_pairs *pairs, int side, const char *path, const struct node *node)
{
    struct arena *arena = &pairs->arena;
    if (node->first == NULL || (node->kind == NODE_LIST && node->first->kind != NODE_MAP)) {
        struct buffer text = {0};
        json_write_node(&text, node);
        put(pairs, side, path,
            arena_text(arena, node->kind == NODE_SCALAR ? node->text : buffer_span(&text)));
        buffer_free(&text);
        return;
    }
    size_t index = 0;
    for (const struct node *child = node->first; child != NULL; child = child->next, index++) {
        const struct node *name = node->kind == NODE_MAP ? child->name : node_find(child, "name");
        put_node(pairs, side,
                 name != NULL && name->kind == NODE_SCALAR
                     ? arena_printf(arena, "%s.%s", path, name->text.data)
                     : arena_printf(arena, "%s.%zu", path, index),
                 child);
    }
}

static void put_documents(struct value_pairs *pairs, int side, const struct setup *setup)
{
    for (size_t i = DOCUMENT_COUNT; i-- > 0;) {
        struct error error;
        struct node *root = NULL;
        if (setup->texts[i] != NULL &&
            node_parse(&root, &pairs->arena, document_names[i], span_of(setup->texts[i]), &error)) {
            put_node(pairs, side, document_names[i], root);
        }
    }
}

static void say_omitted(struct listing *listing, size_t count, size_t shown)
{
    if (count > shown) {
        listing_say(listing, "  and %zu more; --all shows them", count - shown);
    }
}

static void list_saved_finding(struct listing *listing, const char *cause, const char *ids,
                               const struct saved_finding *saved)
{
    listing_text(
        listing, cause,
        saved == NULL ? NULL
        : saved->severity == SEVERITY_FAIL || listing->form != LISTING_TEXT
            ? saved->cause
            : arena_printf(&listing->arena, "%s (%s)", saved->cause, severity_names[saved->severity]));
    listing_texts(listing, ids, saved != NULL ? saved->finding->event_ids : (struct text_list){0}, IDS_SHOWN);
}

/* Whether all that the driver did to A's pipeline was done to B's, at the same places. */
static bool repeats_steps(const struct facts *a, const struct facts *b)
{
    size_t next = 0;
    for (size_t i = 0; i < a->steps.count; i++) {
        const struct step_fact *step = &a->steps.items[i];
        if (strcmp(step->kind, "sync") == 0) {
            continue;
        }
        while (next < b->steps.count && (b->steps.items[next].position != step->position ||
                                         strcmp(b->steps.items[next].kind, step->kind) != 0)) {
            next++;
        }
        if (next++ >= b->steps.count) {
            return false;
        }
    }
    return true;
}

/* Why a finding of A's that B lacks may not be called gone; NULL if B put its pipeline to the same test. */
static const char *find_doubt(const struct analysis *a, const struct analysis *b)
{
    if (!a->is_drill || !b->is_drill) {
        return "a capture proves no fix";
    }
    bool replays = span_is(span_of(facts_text(b->facts, META_REPLAY_OF)), a->snapshot_sha256);
    if ((!replays && strcmp(a->snapshot_sha256, b->snapshot_sha256) != 0) ||
        !repeats_steps(a->facts, b->facts)) {
        return "B had other input or faults";
    }
    return facts_stream(a->facts, STREAM_ORIGINAL) == NULL ? facts_text(b->facts, META_REPLAY_DOUBT) : NULL;
}

/* Sets how many findings differ, and how many are the same. */
static void write_findings(struct listing *listing, const struct judgement *a, const struct judgement *b,
                           size_t shown, size_t counts[2])
{
    struct saved_findings before = saved_findings_paged(a->analysis->pager);
    struct findings_diff diff;
    saved_findings_gather(&before, a, 0);
    const char *doubt = find_doubt(a->analysis, b->analysis);
    findings_diff_make(&diff, &before, b, doubt == NULL, doubt);
    listing_open(listing, "findings", "Findings");
    for (size_t i = 0; i < diff.changes.count; i++) {
        const struct finding_change *change = &diff.changes.items[i];
        bool same = change->fate == FATE_REPRODUCED && change->before->events == change->after->events;
        if (counts[same]++ >= shown || same) {
            continue;
        }
        const struct finding *finding = (change->before != NULL ? change->before : change->after)->finding;
        listing_text(listing, "change",
                     change->fate == FATE_REPRODUCED     ? "other events"
                     : change->is_unproven               ? "not in B"
                     : change->fate == FATE_INCONCLUSIVE ? "not judged"
                                                         : fate_names[change->fate]);
        listing_text(listing, "metric", finding->metric != NULL ? finding->metric->name : NULL);
        listing_window_time(listing, "window_start", finding->metric, finding->cell.window.start_ms);
        listing_group(listing, finding->metric, finding->cell.group);
        list_saved_finding(listing, "cause_a", "event_ids_a", change->before);
        list_saved_finding(listing, "cause_b", "event_ids_b", change->after);
        listing_text(listing, "reason", change->is_unproven ? doubt : change->reason);
        listing_end_row(listing);
    }
    listing_close(listing);
    say_omitted(listing, counts[0], shown);
    findings_diff_free(&diff);
    saved_findings_free(&before);
}

/* One cell's place in each judgement; NULL where that has none. */
struct cell_pair {
    const struct comparison *comparisons[2];
    uint32_t cells[2];
};

struct cell_pairs {
    struct interner places;
    PAGED_LIST(struct cell_pair) pairs; /* in the pager of the places */
};

static void add_cell_pairs(struct cell_pairs *pairs, int side, const struct analysis *analysis)
{
    struct buffer key = {0};
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        struct cell_cursor cursor = {cell_view_comparison(analysis, i)};
        for (struct cell_view cell; cursor.comparison != NULL && cell_cursor_next(&cursor, &cell);) {
            if (cell.state == CELL_LEFT_OUT) {
                continue;
            }
            cell_key_pack(&key, (struct cell_key){cell.key.window});
            pack_span(&key, span_of(cursor.comparison->metric->name));
            saved_finding_add_group(&key, cursor.comparison->metric, cell.key.group);
            uint32_t index = interner_add(&pairs->places, buffer_span(&key));
            while (pairs->pairs.count <= index) {
                PAGED_PUSH(pairs->places.arena.pager, pairs->pairs, (struct cell_pair){0});
            }
            pairs->pairs.items[index].comparisons[side] = cursor.comparison;
            pairs->pairs.items[index].cells[side] = cell.index;
        }
        cell_cursor_close(&cursor);
    }
    buffer_free(&key);
}

/* Of all the rows that a query's key has, each as often as it is there. */
static uint64_t hash_rows(const struct comparison *comparison, uint32_t cell, bool published,
                          const struct decimal *shown)
{
    if (comparison->rows == NULL) {
        return saved_finding_hash_figures(comparison->metric, shown);
    }
    struct row_copies rows = {0};
    uint64_t sum = 0;
    row_view_copies(&rows, comparison, cell, published);
    for (size_t i = 0; i < rows.count; i++) {
        sum += saved_finding_hash_figures(comparison->metric, rows.items[i]);
    }
    free(rows.items);
    return sum;
}

/* Lists the cell if it differs and `shows` is set. Returns whether it differs. */
static bool write_cell_pair(struct listing *listing, const struct cell_pair *pair, bool shows)
{
    struct cell_view cells[2] = {0};
    struct decimal room[2][MEASURES_MAX];
    const struct decimal *figures[2] = {0};
    const struct metric *metrics[2] = {0};
    uint64_t expected[2] = {0};
    uint64_t observed[2] = {0};
    const char *states[2] = {"absent", "absent"};
    for (size_t i = 0; i < 2; i++) {
        if (pair->comparisons[i] != NULL) {
            cells[i] = cell_at(pair->comparisons[i], pair->cells[i]);
            metrics[i] = pair->comparisons[i]->metric;
            figures[i] = cell_expected(&cells[i], room[i]);
            expected[i] = hash_rows(pair->comparisons[i], pair->cells[i], false, figures[i]);
            observed[i] = hash_rows(pair->comparisons[i], pair->cells[i], true, cells[i].published);
            states[i] = cell_state_names[cells[i].state];
        }
    }
    bool differs =
        strcmp(states[0], states[1]) != 0 || expected[0] != expected[1] || observed[0] != observed[1];
    size_t side = metrics[0] != NULL ? 0 : 1;
    if (differs && shows && metrics[side] != NULL) {
        bool both = listing->form != LISTING_TEXT || expected[0] != expected[1];
        listing_text(listing, "metric", metrics[side]->name);
        listing_window_time(listing, "window_start", metrics[side], cells[side].key.window.start_ms);
        listing_group(listing, metrics[side], cells[side].key.group);
        listing_text(listing, "state_a", states[0]);
        listing_text(listing, "state_b", states[1]);
        listing_figures(listing, "observed_a", metrics[0], cells[0].published);
        listing_figures(listing, "observed_b", metrics[1], cells[1].published);
        listing_figures(listing, "expected_a", metrics[0], both ? figures[0] : NULL);
        listing_figures(listing, "expected_b", metrics[1], both ? figures[1] : NULL);
        examine_row_count(listing, "observed_rows_a", pair->comparisons[0], pair->cells[0], true);
        examine_row_count(listing, "observed_rows_b", pair->comparisons[1], pair->cells[1], true);
        examine_row_count(listing, "expected_rows_a", both ? pair->comparisons[0] : NULL, pair->cells[0],
                          false);
        examine_row_count(listing, "expected_rows_b", both ? pair->comparisons[1] : NULL, pair->cells[1],
                          false);
        listing_end_row(listing);
    }
    return differs;
}

static void write_cells(struct listing *listing, const struct analysis *a, const struct analysis *b,
                        size_t shown, size_t counts[2])
{
    struct cell_pairs pairs = {interner_paged(a->pager)};
    add_cell_pairs(&pairs, 0, a);
    add_cell_pairs(&pairs, 1, b);
    listing_open(listing, "cells", "Cells");
    for (size_t i = 0; i < pairs.pairs.count; i++) {
        bool differs = write_cell_pair(listing, &pairs.pairs.items[i], counts[0] < shown);
        counts[!differs]++;
    }
    listing_close(listing);
    say_omitted(listing, counts[0], shown);
    interner_free(&pairs.places);
    pager_free(a->pager, pairs.pairs.items);
}

bool examine_difference(struct listing *listing, const struct judgement *a, const struct judgement *b,
                        size_t rows_shown)
{
    const struct judgement *sides[2] = {a, b};
    struct value_pairs run = {0};
    struct value_pairs versions = {0};
    struct value_pairs documents = {0};
    for (int i = 0; i < 2; i++) {
        put_run(&run, i, sides[i]);
        put_versions(&versions, i, sides[i]->analysis->facts);
        put_documents(&documents, i, sides[i]->setup);
    }
    listing_open_record(listing, NULL, NULL);
    listing_text(listing, "a", packet_path(a->analysis->packet));
    listing_text(listing, "b", packet_path(b->analysis->packet));
    listing_close(listing);
    (void)write_pairs(listing, &run, "run", "Run");
    (void)write_pairs(listing, &versions, "versions", "Versions");
    (void)write_pairs(listing, &documents, "settings", "Contract, pipeline and scenario");

    size_t findings[2] = {0};
    size_t cells[2] = {0};
    write_findings(listing, a, b, rows_shown, findings);
    write_cells(listing, a->analysis, b->analysis, rows_shown, cells);
    bool differs = findings[0] + cells[0] > 0 || a->overall.verdict != b->overall.verdict;
    if (listing->form == LISTING_TEXT) {
        listing_say(listing, "\nFindings: %zu changed, %zu the same. Cells: %zu changed, %zu the same.",
                    findings[0], findings[1], cells[0], cells[1]);
    } else {
        listing_open_record(listing, NULL, NULL);
        listing_integer(listing, "same_findings", (int64_t)findings[1]);
        listing_integer(listing, "same_cells", (int64_t)cells[1]);
        listing_boolean(listing, "differs", differs);
        listing_close(listing);
    }
    return differs;
}
