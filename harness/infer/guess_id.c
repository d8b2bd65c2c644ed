#include "infer/guess_id.h"

static const char ENTITIES[] =
    "user userid customer session trace device account visitor client member player "
    "product sku store shop merchant tenant sensor vehicle driver campaign card ip "
    "employee patient person owner seller buyer host candidate";
static const char EVENTS[] = "event eventid message messageid msg idempotency dedup";
/* A producer that sends an event again may change these. */
static const char DELIVERY[] =
    "attempt attempts retry retries offset partition ingested ingest received sent "
    "processed loaded";

bool guess_id_names_entity(const struct sample_column *field)
{
    return sample_name_says(field->path, ENTITIES) && !sample_column_says(field, EVENTS);
}

static bool names_event(const struct sample_column *field)
{
    bool is_bare = strcasecmp(field->leaf, "id") == 0 || strcasecmp(field->leaf, "uuid") == 0;
    return sample_column_says(field, EVENTS) ||
           (is_bare && (strchr(field->path, '.') == NULL || sample_name_says(field->path, EVENTS) ||
                        sample_name_says(field->path, "meta metadata header")));
}

static bool are_copies(const struct event_sample *events, size_t a, size_t b)
{
    for (size_t i = 0; i < events->columns.count; i++) {
        const struct sample_column *column = &events->columns.items[i];
        if (sample_column_value(column, a) != sample_column_value(column, b) &&
            !sample_column_says(column, DELIVERY)) {
            return false;
        }
    }
    return true;
}

/* The records whose value of a field came before. */
struct repeat_counts {
    size_t copies, others;
};

static struct repeat_counts count_repeats(const struct event_sample *events,
                                          const struct sample_column *field)
{
    struct repeat_counts repeats = {0};
    size_t *firsts = memory_new(interner_count(&field->values), sizeof *firsts); /* plus one */
    for (size_t i = 0; i < events->rows.count; i++) {
        uint32_t value = sample_column_value(field, i);
        if (value == INTERNER_ABSENT) {
            continue;
        }
        if (firsts[value] == 0) {
            firsts[value] = i + 1;
        } else if (are_copies(events, firsts[value] - 1, i)) {
            repeats.copies++;
        } else {
            repeats.others++;
        }
    }
    free(firsts);
    return repeats;
}

static bool may_be_id(const struct draft *draft, const struct sample_column *field)
{
    return field != draft->window.time && event_sample_is_most(field->filled, draft->events->records) &&
           (field->type == FIELD_STRING || field->type == FIELD_INTEGER) &&
           (!field->is_time || sample_column_is_code(field));
}

static size_t score_primary_key(const struct draft *draft, const struct sample_column *field)
{
    size_t rank = 4 * (size_t)event_sample_is_most(field->keys, field->filled) +
                  2 * (size_t)(strcasecmp(field->path, "id") == 0) + sample_column_is_code(field);
    return rank * (draft->events->rows.count + 1) + (rank > 0 ? interner_count(&field->values) : 1);
}

static size_t score_event_id(const struct draft *draft, const struct sample_column *field)
{
    bool is_code = sample_column_is_code(field);
    if (guess_id_names_entity(field) ||
        (!is_code && (field->type != FIELD_STRING ||
                      sample_column_says(field, "url message text name email title description")))) {
        return 0;
    }
    struct repeat_counts repeats = count_repeats(draft->events, field);
    if (is_code && names_event(field) &&
        event_sample_is_most(field->filled - repeats.others, field->filled)) {
        return 3;
    }
    /* Where every value is repeated, it takes many values to show that this is no coincidence. */
    return repeats.others > 0 || interner_count(&field->values) * 4 < field->filled ? 0 : 1 + (size_t)is_code;
}

struct draft_id guess_id(const struct draft *draft, const struct sample_column *given)
{
    const struct event_sample *events = draft->events;
    const struct sample_column *best = given;
    size_t best_score = 0;
    for (size_t i = 0; given == NULL && i < events->columns.count; i++) {
        const struct sample_column *field = &events->columns.items[i];
        size_t score = !may_be_id(draft, field)  ? 0
                       : events->changes != NULL ? score_primary_key(draft, field)
                                                 : score_event_id(draft, field);
        best = score > best_score ? field : best;
        best_score = GREATER(best_score, score);
    }
    if (best == NULL || events->changes != NULL) {
        return (struct draft_id){best, best == NULL ? DRAFT_KEEP_ALL : DRAFT_KEEP_LATEST};
    }
    struct repeat_counts repeats = count_repeats(events, best);
    bool is_sure = given != NULL || (repeats.others == 0 && sample_column_is_code(best) &&
                                     (repeats.copies > 0 || names_event(best)));
    return (struct draft_id){best, is_sure ? DRAFT_KEEP_FIRST : DRAFT_KEEP_ALL};
}

void guess_id_add_doubts(struct draft *draft)
{
    struct buffer *out = &draft->doubts;
    const struct sample_column *field = draft->id.field;
    if (field == NULL) {
        buffer_add_text(out,
                        "no field seems to name an event, so an event that is sent twice counts twice; if "
                        "one does, pass it as --id\n");
        return;
    }
    const char *path = field->path;
    struct repeat_counts repeats = count_repeats(draft->events, field);
    if (draft->id.keep == DRAFT_KEEP_LATEST) {
        buffer_printf(
            out,
            "the events are read as a change stream, in which the latest state of each %s counts; if "
            "that is not the primary key, pass --id\n",
            path);
    } else if (repeats.others > 0) {
        buffer_printf(out, "%zu of the records repeat an earlier %s with other values, and %s\n",
                      repeats.others, path,
                      draft->id.keep == DRAFT_KEEP_FIRST
                          ? "are left out as duplicates; if they are new events, remove `dedup`"
                          : "count as new events; if they are retries or corrections, add `dedup`");
    } else if (draft->id.keep == DRAFT_KEEP_ALL) {
        buffer_printf(
            out,
            "the sample cannot tell whether a repeat of %s is a copy or a new event, so repeats count; "
            "if they are copies, add `dedup: {keep: first}`\n",
            path);
    } else if (!names_event(field) && draft->options->id == NULL) {
        buffer_printf(out,
                      "every repeat of %s in the sample is a copy, so each counts once; remove `dedup` if "
                      "two events may share one\n",
                      path);
    } else if (repeats.copies == 0 && draft->options->id == NULL) {
        buffer_printf(
            out,
            "the sample cannot tell whether a repeat of %s is a copy, since it has none; by its name "
            "it is, so remove `dedup` if two events may share one\n",
            path);
    }
}
