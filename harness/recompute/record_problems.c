#include "recompute/record_problems.h"

#include "base/text.h"
#include "events/change_reader.h"
#include "wire/envelope.h"
#include "wire/field_reader.h"

static const char *suggest_fix(struct record_problems *problems, const struct event *event)
{
    if (event->bad_field == FIELD_NONE) {
        return problems->input->changes != CHANGES_NONE ? "is the contract's `changes` right?"
                                                        : "are these JSON events?";
    }
    const struct value *value = &event->values[event->bad_field];
    if (value_is_null(value)) {
        return "check the field's name and path in the contract";
    }
    if (problems->input->fields[event->bad_field].type == FIELD_TIMESTAMP) {
        const char *format = timestamp_guess_format(value->text);
        return format == NULL ? "give its format in the contract: iso8601, epoch_s, epoch_ms, epoch_us, or a "
                                "pattern such as \"%d/%m/%Y %H:%M\""
                              : arena_printf(&problems->arena, "try format: \"%s\" in the contract", format);
    }
    return arena_printf(&problems->arena, "declare it as %s in the contract",
                        value->kind == VALUE_NUMBER    ? "decimal"
                        : value->kind == VALUE_BOOLEAN ? "boolean"
                                                       : "string");
}

static int find_null_in_dedup_key(const struct input *input, const struct event *event)
{
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        if (value_is_null(&event->values[input->dedup.by.items[i]])) {
            return input->dedup.by.items[i];
        }
    }
    return FIELD_NONE;
}

bool record_problems_is_unusual(const struct input *input, const struct event *event)
{
    return event->class != EVENT_ACCEPTED || event->missed_lookups != 0 ||
           record_problems_doubts_unit(input, event->time_ms) ||
           find_null_in_dedup_key(input, event) != FIELD_NONE || change_summary_wants(event);
}

void record_problems_add_usual(struct record_problems *problems, int64_t count, const int64_t *present)
{
    problems->records += count;
    for (size_t i = 0; i < problems->input->field_count; i++) {
        problems->fields[i].present += present[i];
    }
}

static void check_unit(struct record_problems *problems, const struct event *event)
{
    const struct field *field = &problems->input->fields[problems->input->time];
    struct span text = event->values[problems->input->time].text;
    const char *format = timestamp_guess_format(text);
    if (format != NULL && problems->in_wrong_unit++ == 0) {
        problems->unit_example =
            arena_printf(&problems->arena, "%s is %.*s, which as %s is %s; try format: %s in the contract",
                         field->path, SPAN_SHORT(text), timestamp_format_name(&field->format),
                         calendar_text(&problems->arena, event->time_ms), format);
    }
}

static const char *keep_scratch(struct record_problems *problems)
{
    const char *text = arena_text(&problems->arena, buffer_span(&problems->scratch));
    problems->scratch.length = 0;
    return text;
}

static void count_lack(struct record_problems *problems, struct events_lacking *lack,
                       const struct record *record, const struct event *event, int field)
{
    if (lack->count++ > 0) {
        return;
    }
    event_write_place(&problems->scratch, problems->input, record);
    const struct value *value = &event->values[field];
    buffer_printf(&problems->scratch, ", where %s is ", problems->input->fields[field].path);
    buffer_printf(&problems->scratch, value_is_null(value) ? "null" : "'%.*s'", SPAN_SHORT(value->text));
    lack->example = keep_scratch(problems);
}

static void check_accepted(struct record_problems *problems, const struct record *record,
                           const struct event *event)
{
    const struct input *input = problems->input;
    if (record_problems_doubts_unit(input, event->time_ms)) {
        check_unit(problems, event);
    }
    for (size_t i = 0; i < COUNT_OF(problems->without_lookup_row) && event->missed_lookups >> i != 0; i++) {
        if ((event->missed_lookups >> i & 1) != 0) {
            count_lack(problems, &problems->without_lookup_row[i], record, event, input->lookups[i].on);
        }
    }
    int null_field = find_null_in_dedup_key(input, event);
    if (null_field != FIELD_NONE) {
        count_lack(problems,
                   event_has_dedup_key(input, event) ? &problems->with_part_of_dedup_key
                                                     : &problems->without_dedup_key,
                   record, event, null_field);
    }
}

static bool is_inside_union(struct value value, struct span path, struct arena *scratch)
{
    bool wrapped = false;
    while (path.data != NULL) {
        size_t length = value.text.length;
        envelope_avro_union(&value, scratch);
        wrapped |= value.text.length != length;
        value = json_member(&value, arena_text(scratch, span_split(&path, '.')), scratch);
    }
    return wrapped && value.kind != VALUE_ABSENT;
}

static void check_wrapping(struct record_problems *problems, const struct record *record,
                           const struct event *event)
{
    const struct input *input = problems->input;
    const struct value *whole = change_stream_add(&problems->changes, input, record, event);
    if (whole == NULL) {
        return;
    }
    struct arena *scratch = field_reader_scratch(problems->changes.reader);
    for (size_t i = 0; i < input->field_count; i++) {
        const char *path = change_field_path(input, input->fields[i].path, scratch);
        if (event->values[i].kind == VALUE_ABSENT && is_inside_union(*whole, span_of(path), scratch)) {
            problems->wrapped_field = input->fields[i].path;
        }
    }
}

void record_problems_add(struct record_problems *problems, int64_t ordinal, int64_t position,
                         const struct record *record, const struct event *event)
{
    const struct input *input = problems->input;
    change_summary_add(&problems->change_summary, ordinal, record, event);
    if (operation_has_no_row(event->operation)) {
        return;
    }
    problems->records++;
    for (size_t i = 0; i < input->field_count; i++) {
        problems->fields[i].present += event->values[i].kind != VALUE_ABSENT;
    }
    check_wrapping(problems, record, event);
    if (event->class == EVENT_ACCEPTED) {
        check_accepted(problems, record, event);
        return;
    }
    struct field_problems *field =
        &problems->fields[event->bad_field == FIELD_NONE ? FIELDS_MAX : event->bad_field];
    bool first = event->class == EVENT_MALFORMED && field->faulty++ == 0;
    bool listed = problems->bad_count++ < RECORD_PROBLEMS_RECORDS_MAX;
    if (!listed && !first) {
        return;
    }
    struct bad_record bad = {event->class,  record->partition, record->offset,
                             record->input, ordinal,           position};
    event_write_name(&problems->scratch, input, event, record);
    bad.name = keep_scratch(problems);
    event_write_place(&problems->scratch, problems->input, record);
    bad.place = keep_scratch(problems);
    event_write_problem(&problems->scratch, input, event);
    bad.problem = keep_scratch(problems);
    if (listed) {
        LIST_PUSH(*problems->bad_records, bad);
        problems->first_problem = problems->bad_count == 1 ? bad.problem : problems->first_problem;
    }
    if (first) {
        field->example = arena_printf(&problems->arena, "at %s, %s; %s", bad.place, bad.problem,
                                      suggest_fix(problems, event));
    }
}

void record_problems_free(struct record_problems *problems)
{
    change_stream_free(&problems->changes);
    change_summary_free(&problems->change_summary);
    buffer_free(&problems->scratch);
    arena_free(&problems->arena);
}

static bool check_fit(const struct record_problems *problems, struct error *error)
{
    const struct input *input = problems->input;
    for (size_t i = 0; i <= FIELDS_MAX; i++) {
        const struct field_problems *field = &problems->fields[i];
        /* Records that do not parse at all may be many different accidents. */
        if (i == FIELDS_MAX ? field->faulty > 0 && field->faulty == problems->records
                            : field->faulty * 2 > problems->records) {
            return error_set(
                error,
                "the contract does not fit these events: %lld of %lld records fail in the same way; %s",
                (long long)field->faulty, (long long)problems->records, field->example);
        }
    }
    if (problems->in_wrong_unit * 2 > problems->records) {
        return error_set(error, "the contract does not fit these events (seconds or milliseconds?): %s",
                         problems->unit_example);
    }
    bool keyed = input->dedup.by.count == 0 || problems->records == 0;
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        keyed |= problems->fields[input->dedup.by.items[i]].present > 0;
    }
    return keyed || error_set(error,
                              "the contract does not fit these events: none has %s, so dedup could find no "
                              "duplicate",
                              input->fields[input->dedup.by.items[0]].path);
}

bool record_problems_check_contract(const struct record_problems *problems, struct error *error)
{
    if (!change_stream_refuse(&problems->changes, problems->input, error) ||
        !change_summary_check(&problems->change_summary, problems->input, error)) {
        return false;
    }
    if (problems->wrapped_field != NULL) {
        return error_set(
            error,
            "%s is inside a union of Avro's JSON encoding, which wraps a record in its type's name; "
            "dump the records with kcat -J, and declare them as format: avro",
            problems->wrapped_field);
    }
    return check_fit(problems, error);
}

static void write_notes(const struct record_problems *problems, struct buffer *notes)
{
    change_summary_write_notes(&problems->change_summary, problems->input, notes);
    if (problems->bad_count > RECORD_PROBLEMS_RECORDS_MAX) {
        buffer_printf(notes, "of %lld malformed or rejected records, the first %d are listed\n",
                      (long long)problems->bad_count, RECORD_PROBLEMS_RECORDS_MAX);
    }
    const struct events_lacking *keyless = &problems->without_dedup_key;
    if (keyless->count > 0) {
        buffer_printf(
            notes,
            "the dedup key is null in %lld event%s, and such an event is never a duplicate; the first "
            "is at %s\n",
            (long long)keyless->count, text_plural(keyless->count), keyless->example);
    }
    const struct events_lacking *partial = &problems->with_part_of_dedup_key;
    if (partial->count > 0) {
        buffer_printf(notes,
                      "part of the dedup key is null in %lld event%s, so the rest of it alone tells their "
                      "duplicates; the first is at %s\n",
                      (long long)partial->count, text_plural(partial->count), partial->example);
    }
    for (size_t i = 0; i < COUNT_OF(problems->without_lookup_row); i++) {
        const struct events_lacking *missed = &problems->without_lookup_row[i];
        if (missed->count > 0) {
            buffer_printf(
                notes,
                "the lookup %s has no row for %lld of %lld events, so its fields are null for them; "
                "the first is at %s\n",
                problems->input->lookups[i].file, (long long)missed->count,
                (long long)(problems->records - problems->bad_count), missed->example);
        }
    }
    for (size_t i = 0; problems->records > 0 && i < problems->input->field_count; i++) {
        if (problems->fields[i].present == 0 && problems->input->fields[i].lookup < 0) {
            buffer_printf(
                notes,
                "no event has the field %s, so it is null throughout; is the contract's name for it right?\n",
                problems->input->fields[i].path);
        }
    }
}

void record_problems_write_notes(const struct record_problems *problems, struct buffer *notes)
{
    struct buffer lines = {0};
    write_notes(problems, &lines);
    for (struct span rest = buffer_span(&lines); rest.length > 0;) {
        if (problems->input->is_one_of_several) {
            buffer_printf(notes, "%s: ", problems->input->name);
        }
        buffer_add(notes, span_split(&rest, '\n'));
        buffer_add_char(notes, '\n');
    }
    buffer_free(&lines);
}
