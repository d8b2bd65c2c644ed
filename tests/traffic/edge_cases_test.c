/* The faults that send edge cases: what each case holds, and which cases a contract gets. */
#include "base/interner.h"
#include "support/rows.h"
#include "support/steps.h"

#define SCENARIO(fault)                                                                                      \
    "traffic: {events: 4, span: 1 windows, partitions: 2, closing: false}\nfaults: [" fault "]"
#define VALUES(kind) SCENARIO("edge_values: {kinds: " #kind "}")
#define DUPLICATES(kind) SCENARIO("edge_duplicates: {kinds: " #kind ", between: 5}")
#define TIMES(kind) SCENARIO("edge_times: {kinds: " #kind "}")

#define CONTRACT(time, events, metric)                                                                       \
    "events: {id: id, time: {field: t, " time "}, key: k, " events "}\n"                                     \
    "metrics: [{name: m, group_by: [k], " metric "}]"
#define SUMS "window: 1m, measures: {total: {sum: n}}, lateness: {allowed: 10s}"
#define EPOCH(events) CONTRACT("format: epoch_ms", events, SUMS)
#define FIELDS(fields) EPOCH("fields: {" fields "}")
#define ISO CONTRACT("zone: Asia/Tokyo", "", SUMS)
#define RANKED EPOCH("fields: {v: integer}, dedup: {keep: {highest: v}}")
#define DAYS                                                                                                 \
    CONTRACT("format: iso8601", "", "window: {size: 1d, zone: Europe/Berlin}, measures: {all: count}")

/* The sends of the case whose text begins with the label; none if there is no such case. */
static size_t find_case(const struct steps *steps, const char *label, const struct step **first)
{
    const struct step *end = steps->all.items + steps->all.count;
    const struct step *step = steps->all.items;
    while (step < end && !(step->kind == STEP_EDGE_CASE && span_starts(span_of(step->text), label))) {
        step++;
    }
    *first = step;
    while (step < end && (step == *first || step->kind != STEP_EDGE_CASE)) {
        step++;
    }
    return (size_t)(step - *first);
}

static const struct holding {
    const char *name;
    const char *scenario, *contract, *label, *field;
    const char *
        values; /* the different ones in the case's first minute, as they first come; NULL for no such case */
} holdings[] = {
    {"a cell has only negative amounts", VALUES(numbers), EPOCH(""), "negative values of n", "n",
     "-12.5 -7 -0.75 -340 -1 -2999.99 -86"},
    {"an integer gets only whole ones", VALUES(numbers), FIELDS("n: integer"), "negative values of n", "n",
     "-7 -340 -1 -86"},
    {"min keeps those above it", VALUES(numbers), FIELDS("n: {type: decimal, min: -10}"),
     "negative values of n", "n", "-7 -0.75 -1"},
    {"min rules them out", VALUES(numbers), FIELDS("n: {type: decimal, min: 0}"), "negative values of n"},
    {"max rules out what is large", VALUES(numbers), FIELDS("n: {type: decimal, max: 900}"),
     "large values of n"},
    {"a value is past 53 bits", VALUES(numbers), EPOCH(""), "values past 53 bits", "n",
     "9007199254740993 9007199254740992 9007199254740995"},
    {"but not under a tolerance", VALUES(numbers),
     CONTRACT("format: epoch_ms", "", "window: 1m, measures: {total: {sum: n, tolerance: 0.01}}"),
     "values past 53 bits"},
    {"places rules out half cents", VALUES(numbers), FIELDS("n: {type: decimal, places: 2}"), "half cents"},
    {"the hints' own bounds are sent", VALUES(numbers), FIELDS("n: {type: integer, min: 3, max: 8}"),
     "the extremes", "n", "3 4 7 8"},
    {"a filter's bounds are tried from both sides", VALUES(numbers), EPOCH("where: {n: {min: 5, max: 20}}"),
     "values near those", "n", "4.99 5.00 5.01 19.99 20.00 20.01"},
    {"a filter's text is nearly met", VALUES(text), EPOCH("where: {c: sale}"), "values near those", "c",
     "sale SALE  sale  sale_x 0sale sal "},
    {"values rules that out", VALUES(text),
     EPOCH("where: {c: sale}, fields: {c: {type: string, values: [sale, x]}}"), "values near those"},
    {"groups differ by case", VALUES(text), EPOCH(""), "values that differ by case or spaces in k", "k",
     "Main main MAIN  main main  main st main  st"},
    {"plain rules them out", VALUES(text), FIELDS("k: {type: string, plain: true}"),
     "values that differ by case or spaces in k"},
    {"integer IDs are alike past 53 bits", VALUES(numbers), FIELDS("id: integer"),
     "numbers that are alike in id", "id",
     "0 7 4294967303 9007199254740992 9007199254740993 9223372036854775806 9223372036854775807"},
    {"a cell has only nulls", VALUES(nulls), EPOCH(""), "only nulls in n", "n", "(none)"},
    {"nullable rules them out", VALUES(nulls), FIELDS("n: {type: decimal, nullable: false}"),
     "only nulls in n"},
    {"a time is in a window's last nanosecond", VALUES(spellings),
     CONTRACT("format: epoch_ns", "fields: {n: {type: decimal, plain: true}}", SUMS),
     "parts of a window's last", "t", "1772323319999999999"},
    {"an epoch time has no offset", VALUES(spellings), EPOCH(""), "times with an offset"},
    {"an ID is missing", VALUES(malformed), EPOCH(""), "events with no id", "n"},
    {"plain rules out Latin-1", VALUES(malformed), FIELDS("k: {type: string, plain: true}"),
     "text that is not UTF-8"},
    {"versions lie on both sides of the accepted ones", VALUES(malformed),
     EPOCH("schema: {field: v, accept: [2]}"), "versions next to", "v", "1 2 3"},
    {"a group has many values", VALUES(text), EPOCH(""), "a great many", "k"},
    {"distinct rules that out", VALUES(text), FIELDS("k: {type: string, distinct: 4}"), "a great many"},
    {"odd groups meet a restart", VALUES(restart), EPOCH(""), "a restart between events with odd text in k",
     "k"},
    {"only the first amount meets one", VALUES(restart),
     CONTRACT("format: epoch_ms", "", "window: 1m, measures: {total: {sum: n}, other: {sum: p}}"),
     "a restart between events with nulls in p"},
    {"rank 10 follows rank 9", DUPLICATES(corrections), RANKED, "rank 10", "v", "9 1 10"},
    {"but not where the hints end sooner", DUPLICATES(corrections),
     EPOCH("fields: {v: {type: integer, max: 5}}, dedup: {keep: {highest: v}}"), "rank 10"},
    {"IDs expire only under dedup.within", DUPLICATES(much_later), RANKED, "IDs that come again"},
};

static void check_holding(void **state)
{
    const struct holding *row = *state;
    struct steps steps = steps_of(row->scenario, NULL, row->contract);
    const struct step *first = NULL;
    size_t count = find_case(&steps, row->label, &first);
    struct interner seen = {0};
    struct buffer values = {0};
    assert_int_equal(count > 0, row->field != NULL);
    for (const struct step *step = first; row->values != NULL && step < first + count; step++) {
        const char *value = steps_field(&steps, step, row->field);
        size_t known = interner_count(&seen);
        value = value != NULL ? value : "(none)";
        if (step->kind == STEP_SEND && step->event_time_ms < first->argument + MINUTE_MS &&
            interner_add(&seen, span_of(value)) == known) {
            buffer_printf(&values, "%s%s", known > 0 ? " " : "", value);
        }
    }
    assert_string_equal(buffer_text(&values), row->values != NULL ? row->values : "");
    buffer_free(&values);
    interner_free(&seen);
    steps_free(&steps);
}

static const struct spelling {
    const char *name;
    const char *scenario, *contract, *label;
    const char *bytes; /* that some record of the case holds */
} spellings[] = {
    {"an offset behind UTC", VALUES(spellings), ISO, "times with an offset", "-09:30\""},
    {"an offset in a pattern", VALUES(spellings), CONTRACT("format: \"%F %T%z\"", "", SUMS),
     "times with an offset", "+1345\""},
    {"an escaped name", VALUES(spellings), ISO, "JSON escapes", "\"\\u0069d\":\"\\u0069\\u002d"},
    {"another event inside", VALUES(spellings), ISO, "nested members", "{\"previous_event\":{\"id\":"},
    {"a null parent", VALUES(nulls), EPOCH("where: {shop.city: {not: x}}"), "events that lack the object",
     "\"shop\":null"},
    {"a group that is not ASCII", VALUES(text), ISO, "text that is not ASCII in k",
     "\"k\":\"M\xc3\xbcnchen\""},
    {"dedup keys that collide when joined", VALUES(text), EPOCH("dedup: {by: [a, b]}"), "values that collide",
     "\"a\":\"a\",\"b\":\"b|c\""},
    {"a number that is none", VALUES(malformed), ISO, "what is no number in n", "\"n\":\"NaN\""},
    {"a group in Latin-1", VALUES(malformed), ISO, "text that is not UTF-8 in k", "\"k\":\"M\xfcnchen\""},
    {"a copy in another order", DUPLICATES(copies), RANKED, "copies that were serialised", "{\n\t\"n\" : "},
    {"the last instant of a day of 23 hours", TIMES(calendar), DAYS,
     "events around the day when the clocks go forward", "2026-03-29T21:59:59.999Z"},
    {"the last instant of a day of 25 hours", TIMES(calendar), DAYS,
     "events around the day when the clocks go back", "2026-10-25T22:59:59.999Z"},
    {"the zone's New Year", TIMES(calendar), DAYS, "events around New Year", "2026-12-31T23:00:00.000Z"},
    {"the next leap day", TIMES(calendar), DAYS, "events around the start of a leap day",
     "2028-02-29T22:59:59.999Z"},
};

static void check_spelling(void **state)
{
    const struct spelling *row = *state;
    struct steps steps = steps_of(row->scenario, NULL, row->contract);
    const struct step *first = NULL;
    size_t count = find_case(&steps, row->label, &first);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        found |= first[i].kind == STEP_SEND && span_contains(first[i].record.value, span_of(row->bytes));
    }
    assert_true(found);
    steps_free(&steps);
}

static const struct course {
    const char *name;
    const char *scenario, *contract, *label;
    /* Partition 0's sends as milliseconds from the case's start, and the other steps. Of copies, only the
     * first event's are given, with the partition if that is another. */
    const char *outline;
} courses[] = {
    {"a copy is on another partition", DUPLICATES(elsewhere), RANKED, "copies on another", "0 sync 0@1 sync"},
    {"a copy comes with its event", DUPLICATES(copies), RANKED, "copies that come in one batch", "0 0 sync"},
    {"so do corrections", DUPLICATES(corrections), RANKED, "versions that come in one batch", "0 0 0 sync"},
    {"a copy is stamped into the next window", DUPLICATES(copies), RANKED, "copies with a time in the next",
     "0 sync 60000 sync"},
    {"a copy is stamped five weeks later", DUPLICATES(much_later), RANKED, "copies long after",
     "0 sync sync sync 0 3024000000 sync"},
    {"or as late as IDs are remembered", DUPLICATES(much_later), EPOCH("dedup: {within: 10m}"),
     "copies long after", "0 sync sync sync 0 540000 sync"},
    {"a copy follows a restart", DUPLICATES(restart), RANKED, "events during a restart",
     "0 sync kill wait restart sync 0 0 sync fault_end"},
    {"late events come 2 ms before their window closes", TIMES(lateness), RANKED, "late events just inside",
     "1 69998 sync 0 59999 60000 sync fault_end"},
    {"and before the horizon", TIMES(lateness),
     CONTRACT("format: epoch_ms", "",
              "window: 1m, measures: {all: count}, lateness: {policy: restate, horizon: 1h}"),
     "late events just inside the horizon", "1 3659998 sync 0 59999 60000 sync fault_end"},
    {"events come a day, a week and five weeks late", TIMES(much_later), RANKED,
     "events that are days or weeks late",
     "1 86400002 sync 86400003 sync 2 604800003 sync 604800004 sync 3 3024000004 sync 3024000005 sync 4 sync "
     "fault_end"},
    {"a kill follows the events that close a window", TIMES(restart), RANKED,
     "a kill as a window closed, and", "1 53991 sync 59999 70002 sync kill restart 0 sync fault_end"},
};

static void check_course(void **state)
{
    const struct course *row = *state;
    struct steps steps = steps_of(row->scenario, NULL, row->contract);
    const struct step *first = NULL;
    size_t count = find_case(&steps, row->label, &first);
    bool follows_id = strstr(row->scenario, "duplicates") != NULL;
    struct buffer outline = {0};
    for (const struct step *step = first + 1; step < first + count; step++) {
        if (step->kind != STEP_SEND) {
            buffer_printf(&outline, " %s", step_kind_names[step->kind]);
        } else if (follows_id
                       ? strcmp(steps_field(&steps, step, "id"), steps_field(&steps, first + 1, "id")) == 0
                       : step->record.partition == 0) {
            buffer_printf(&outline, " %lld%s", (long long)(step->event_time_ms - first->argument),
                          step->record.partition == 0 ? "" : "@1");
        }
    }
    assert_true(count > 0);
    assert_string_equal(buffer_text(&outline) + 1, row->outline);
    buffer_free(&outline);
    steps_free(&steps);
}

static const struct refusal {
    const char *name;
    const char *scenario, *pipeline, *contract, *note;
} refusals[] = {
    {"hints may leave no room", VALUES(nulls), NULL,
     FIELDS("k: {type: string, nullable: false}, n: {type: decimal, nullable: false}"), "no room"},
    {"corrections need a dedup", DUPLICATES(corrections), NULL, EPOCH(""), "no dedup"},
    {"an engine may rely on a key's partition", DUPLICATES(elsewhere), "{engine: kafka-streams, command: x}",
     RANKED, "relies on each key"},
    {"an attached pipeline cannot be killed", TIMES(restart), "engine: generic", RANKED, "no `restart:`"},
    {"nor between awkward values", VALUES(restart), "engine: generic", RANKED, "no `restart:`"},
    {"a running total has no late events", TIMES(lateness), NULL,
     CONTRACT("format: epoch_ms", "", "window: none, measures: {all: count}"), "no metric has windows"},
    {"paced traffic cannot leap", "traffic: {events: 1, speed: 60x}\nfaults: [edge_times: {}]", NULL, RANKED,
     "speed: max"},
};

static void check_refusal(void **state)
{
    const struct refusal *row = *state;
    struct steps steps = steps_of(row->scenario, row->pipeline, row->contract);
    assert_int_equal(plan_fault(steps.plan, 0).hits, 0);
    assert_contains(plan_fault(steps.plan, 0).note, row->note);
    steps_free(&steps);
}

int main(void)
{
    return RUN_ROWS(holdings, check_holding) + RUN_ROWS(spellings, check_spelling) +
           RUN_ROWS(courses, check_course) + RUN_ROWS(refusals, check_refusal);
}
