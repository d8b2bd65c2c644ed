#include "workflow/restarts.h"

#include "events/filter.h"
#include "explain/cause.h"

enum {
    /* A cause that would need more is at work all the time. */
    RESTARTS_PER_CAUSE_MAX = 4,
    /* Events that were handled rightly between two runs, for them to be of two restarts. */
    EVENTS_BETWEEN_RUNS = 200
};

/* State that a checkpoint lacks is lost by a clean stop too, and that disturbs least. */
static const enum step_kind restart_kinds[SYMPTOM_COUNT] = {[SYMPTOM_DUPLICATES] = STEP_STOP,
                                                            [SYMPTOM_LOST] = STEP_KILL,
                                                            [SYMPTOM_REPROCESSED] = STEP_KILL,
                                                            [SYMPTOM_REOPENED] = STEP_STOP};

/* The positions of the first and the last copy of an event. A restart at P separates them if first < P <=
 * last.
 */
struct duplicated_event {
    int64_t first, last;
    bool were_counted;
};

/* Events of one symptom that lie together. */
struct run {
    int64_t first, last;
    int64_t correct_before_last; /* how many events that no finding names */
    /* Whether a partition of the run has such an event between the run's start and its own, and likewise at
     * the end. A restart cuts all partitions at once. */
    bool starts_unevenly, ends_unevenly;
};

/* Positions, or -1. */
struct partition_marks {
    int64_t last_correct;
    int64_t last_lost;
};

struct scan {
    const struct analysis *analysis;
    const struct recorded_steps *recorded_steps;
    struct interner named; /* each after the prefix of its input */
    LIST(enum restart_symptom) named_symptoms;
    struct interner repeated;
    LIST(struct duplicated_event) duplicated;
    LIST(struct run) runs[SYMPTOM_COUNT];
    LIST(struct partition_marks) partitions;
    int64_t position;
    int64_t correct;
    struct buffer name;
};

static void add_name(struct scan *scan, const struct metric *metric, const char *name,
                     enum restart_symptom symptom)
{
    const struct contract *contract = scan->analysis->contract;
    for (const struct input *input = contract->inputs; input < contract->inputs + contract->input_count;
         input++) {
        scan->name.length = 0;
        buffer_printf(&scan->name, "%s%s", input->prefix, name);
        if (metric_reads(metric, input) &&
            interner_add(&scan->named, buffer_span(&scan->name)) == scan->named_symptoms.count) {
            LIST_PUSH(scan->named_symptoms, symptom);
        }
    }
}

/* Returns whether the cause's findings name any event. */
static bool gather_names(struct scan *scan, const char *cause, enum restart_symptom symptom)
{
    const struct findings *findings = &scan->analysis->findings;
    size_t before = scan->named_symptoms.count;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        bool fits = finding->severity == SEVERITY_FAIL && finding->evidence == EVIDENCE_EXACT &&
                    strcmp(finding->check, "parity") == 0 && strcmp(finding->cause, cause) == 0;
        for (size_t j = 0; fits && j < finding->event_ids.count; j++) {
            add_name(scan, finding->metric, finding->event_ids.items[j], symptom);
        }
    }
    return scan->named_symptoms.count > before;
}

/* Returns the name of the cause that has this symptom. */
static const char *gather_symptom(struct scan *scan, enum restart_symptom symptom)
{
    const struct cause *const *own = causes;
    while ((*own)->restart_symptom != symptom) {
        own++;
    }
    /* A run of lost events may take all of a small cell, and so show as another kind of loss. */
    if (gather_names(scan, (*own)->name, symptom) && (*own)->is_loss) {
        for (const struct cause *const *other = causes; *other != NULL; other++) {
            if ((*other)->is_loss) {
                (void)gather_names(scan, (*other)->name, symptom);
            }
        }
    }
    return (*own)->name;
}

static void note_duplicate(struct scan *scan, int64_t position, bool is_removed, bool was_counted)
{
    uint32_t index = interner_add(&scan->repeated, buffer_span(&scan->name));
    if (index == scan->duplicated.count) {
        /* A duplicate need not have the name of its original, which may then lie anywhere before it. */
        LIST_PUSH(scan->duplicated,
                  (struct duplicated_event){is_removed && was_counted ? 0 : position, 0, was_counted});
    }
    scan->duplicated.items[index].last = position;
}

static void note_loss(struct scan *scan, struct run *run, struct partition_marks *own, int64_t position)
{
    run->starts_unevenly |= own->last_lost < run->first && own->last_correct > run->first;
    own->last_lost = position;
    run->ends_unevenly = false;
    for (size_t i = 0; i < scan->partitions.count; i++) {
        const struct partition_marks *marks = &scan->partitions.items[i];
        run->ends_unevenly |= marks->last_lost >= run->first && marks->last_correct > marks->last_lost;
    }
}

static void note_event(struct scan *scan, int64_t position, size_t partition, enum restart_symptom symptom)
{
    while (scan->partitions.count <= partition) {
        LIST_PUSH(scan->partitions, (struct partition_marks){-1, -1});
    }
    if (symptom == SYMPTOM_NONE || symptom == SYMPTOM_DUPLICATES) {
        scan->partitions.items[partition].last_correct = position;
        scan->correct++;
        return;
    }
    size_t count = scan->runs[symptom].count;
    if (count == 0 ||
        scan->correct - scan->runs[symptom].items[count - 1].correct_before_last > EVENTS_BETWEEN_RUNS) {
        LIST_PUSH(scan->runs[symptom], (struct run){position});
    }
    struct run *run = &scan->runs[symptom].items[scan->runs[symptom].count - 1];
    run->last = position;
    run->correct_before_last = scan->correct;
    if (symptom == SYMPTOM_LOST) {
        note_loss(scan, run, &scan->partitions.items[partition], position);
    }
}

static bool scan_record(void *context, const struct record *record, struct error *error)
{
    struct scan *scan = context;
    struct ledger *ledger = scan->analysis->ledger;
    int64_t position = scan->position++;
    struct event event;
    if (position == ledger->input_count) {
        return error_set(error, "the packet changed while it was read");
    }
    if (!event_decoders_decode(&ledger->decoders, record, &event, error)) {
        return false;
    }
    if (!filter_counts(ledger->contract, &event)) {
        return true;
    }
    scan->name.length = 0;
    buffer_add_text(&scan->name, event.input->prefix);
    event_write_name(&scan->name, event.input, &event, record);
    uint32_t name = interner_find(&scan->named, buffer_span(&scan->name));
    enum restart_symptom symptom =
        name < scan->named_symptoms.count ? scan->named_symptoms.items[name] : SYMPTOM_NONE;
    enum dedup_role role = ledger->dedup_roles[position];
    bool is_removed = role >= DEDUP_REMOVED;
    if (role != DEDUP_UNIQUE) {
        note_duplicate(scan, position, is_removed, symptom == SYMPTOM_DUPLICATES);
    }
    if (!is_removed) {
        note_event(scan, position, recorded_steps_partition(scan->recorded_steps, record), symptom);
    }
    return true;
}

/* The latest position in (after, until] that separates the fewest duplicates which the pipeline did remove.
 */
static int64_t separate_fewest(const struct scan *scan, int64_t after, int64_t until)
{
    int32_t *changes = memory_new((size_t)(until - after) + 1, sizeof *changes);
    for (size_t i = 0; i < scan->duplicated.count; i++) {
        const struct duplicated_event *event = &scan->duplicated.items[i];
        if (!event->were_counted && event->first < until && event->last > after) {
            changes[GREATER(event->first, after) - after]++;
            changes[LESSER(event->last, until) - after]--;
        }
    }
    int64_t best = until;
    for (int64_t position = after + 1, separated = 0, fewest = INT64_MAX; position <= until; position++) {
        separated += changes[position - after - 1];
        best = separated <= fewest ? position : best;
        fewest = LESSER(fewest, separated);
    }
    free(changes);
    return best;
}

/* The fewest restarts that separate every counted duplicate from its original. The events are in the order of
 * their firsts. Returns how many, and stops at one past the limit. */
static size_t place_between_duplicates(const struct scan *scan, int64_t *positions)
{
    size_t count = 0;
    for (size_t i = 0; i < scan->duplicated.count && count <= RESTARTS_PER_CAUSE_MAX;) {
        int64_t after = 0;
        int64_t until = INT64_MAX;
        for (; i < scan->duplicated.count && scan->duplicated.items[i].first < until; i++) {
            const struct duplicated_event *event = &scan->duplicated.items[i];
            if (event->were_counted && event->first < event->last && event->last > after) {
                after = GREATER(after, event->first);
                until = LESSER(until, event->last);
            }
        }
        if (until != INT64_MAX) {
            positions[count++] = separate_fewest(scan, after, until);
        }
    }
    return count;
}

/* What a crash loses or repeats was read just before it. What a restart skips or lets in comes just after. */
static size_t place_at_runs(const struct scan *scan, enum restart_symptom symptom, int64_t *positions)
{
    size_t count = LESSER(scan->runs[symptom].count, RESTARTS_PER_CAUSE_MAX + 1);
    for (size_t i = 0; i < count; i++) {
        const struct run *run = &scan->runs[symptom].items[i];
        bool follows = symptom == SYMPTOM_REOPENED || (run->ends_unevenly && !run->starts_unevenly);
        positions[i] = follows ? run->first : run->last + 1;
    }
    return count;
}

bool restarts_infer(struct recorded_steps *recorded_steps, const struct analysis *analysis,
                    struct error *error)
{
    struct scan scan = {analysis, recorded_steps};
    bool is_possible = recorded_steps->is_capture && pipeline_can_restart(recorded_steps->setup->pipeline);
    const char *cause_names[SYMPTOM_COUNT] = {0};
    for (enum restart_symptom symptom = SYMPTOM_NONE + 1; is_possible && symptom < SYMPTOM_COUNT; symptom++) {
        cause_names[symptom] = gather_symptom(&scan, symptom);
    }
    bool ok = scan.named_symptoms.count == 0 || packet_read(recorded_steps->packet, STREAM_INPUT,
                                                            (struct record_sink){scan_record, &scan}, error);
    for (enum restart_symptom symptom = SYMPTOM_NONE + 1; symptom < SYMPTOM_COUNT; symptom++) {
        int64_t positions[RESTARTS_PER_CAUSE_MAX + 1];
        size_t count = symptom == SYMPTOM_DUPLICATES ? place_between_duplicates(&scan, positions)
                                                     : place_at_runs(&scan, symptom, positions);
        for (size_t i = 0; count <= RESTARTS_PER_CAUSE_MAX && i < count; i++) {
            recorded_steps_add_restart(recorded_steps,
                                       (struct added_restart){positions[i], restart_kinds[symptom],
                                                              cause_names[symptom], TIME_NONE});
        }
        free(scan.runs[symptom].items);
    }
    interner_free(&scan.named);
    interner_free(&scan.repeated);
    free(scan.named_symptoms.items);
    free(scan.duplicated.items);
    free(scan.partitions.items);
    buffer_free(&scan.name);
    return ok && recorded_steps_date_restarts(recorded_steps, error);
}
