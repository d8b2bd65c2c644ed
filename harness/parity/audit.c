#include "parity/audit.h"

uint64_t audit_hash_value(struct span value)
{
    return value.data == NULL ? 0 : span_hash(value);
}

static const char *suggest_fix(struct audit *audit, const struct event *event)
{
    if (event->bad_field == FIELD_NONE) {
        return "are these JSON events?";
    }
    const struct value *value = &event->values[event->bad_field];
    if (value_is_null(value)) {
        return "check the field's name and path in the contract";
    }
    if (audit->contract->fields[event->bad_field].type == FIELD_TIMESTAMP) {
        const char *format = timestamp_guess_format(value->text);
        return format == NULL ? "give its format in the contract: iso8601, epoch_s, epoch_ms, epoch_us, or a "
                                "pattern such as \"%d/%m/%Y %H:%M\""
                              : arena_printf(&audit->arena, "try format: \"%s\" in the contract", format);
    }
    return arena_printf(&audit->arena, "declare it as %s in the contract",
                        value->kind == VALUE_NUMBER    ? "decimal"
                        : value->kind == VALUE_BOOLEAN ? "boolean"
                                                       : "string");
}

/* Seconds read as milliseconds parse well enough, but put today's events in January 1970. */
bool audit_is_unusual(const struct contract *contract, const struct event *event)
{
    return event->class != EVENT_ACCEPTED || (event->time_ms >= 0 && event->time_ms <= 100 * DAY_MS &&
                                              timestamp_is_number(&contract->fields[contract->time].format));
}

void audit_add_usual(struct audit *audit, int64_t count, const int64_t *present)
{
    audit->records += count;
    for (size_t i = 0; i < audit->contract->field_count; i++) {
        audit->fields[i].present += present[i];
    }
}

static void check_unit(struct audit *audit, const struct event *event)
{
    const struct field *field = &audit->contract->fields[audit->contract->time];
    struct span text = event->values[audit->contract->time].text;
    const char *format = timestamp_guess_format(text);
    if (format != NULL && audit->in_wrong_unit++ == 0) {
        audit->unit_example =
            arena_printf(&audit->arena, "%s is %.*s, which as %s is %s; try format: %s in the contract",
                         field->path, SPAN_SHORT(text), timestamp_format_name(&field->format),
                         calendar_text(&audit->arena, event->time_ms), format);
    }
}

static const char *keep_scratch(struct audit *audit)
{
    const char *text = arena_text(&audit->arena, buffer_span(&audit->scratch));
    audit->scratch.length = 0;
    return text;
}

void audit_add(struct audit *audit, const struct record *record, const struct event *event)
{
    const struct contract *contract = audit->contract;
    audit->records++;
    for (size_t i = 0; i < contract->field_count; i++) {
        audit->fields[i].present += event->values[i].kind != VALUE_ABSENT;
    }
    if (event->class == EVENT_ACCEPTED) {
        check_unit(audit, event);
        return;
    }
    struct field_audit *field =
        &audit->fields[event->bad_field == FIELD_NONE ? FIELDS_MAX : event->bad_field];
    bool first = event->class == EVENT_MALFORMED && field->faulty++ == 0;
    bool listed = audit->bad_count++ < AUDIT_RECORDS_MAX;
    if (!listed && !first) {
        return;
    }
    struct bad_record bad = {event->class, record->partition, record->offset,
                             audit_hash_value(record->value)};
    event_write_name(&audit->scratch, contract, event, record);
    bad.name = keep_scratch(audit);
    record_write_place(&audit->scratch, record);
    bad.place = keep_scratch(audit);
    event_write_problem(&audit->scratch, contract, event);
    bad.problem = keep_scratch(audit);
    if (listed) {
        LIST_PUSH(audit->bad_records, bad);
    }
    if (first) {
        field->example =
            arena_printf(&audit->arena, "at %s, %s; %s", bad.place, bad.problem, suggest_fix(audit, event));
    }
}

void audit_free(struct audit *audit)
{
    free(audit->bad_records.items);
    buffer_free(&audit->scratch);
    arena_free(&audit->arena);
}

bool audit_check_contract(const struct audit *audit, struct error *error)
{
    const struct contract *contract = audit->contract;
    for (size_t i = 0; i <= FIELDS_MAX; i++) {
        const struct field_audit *field = &audit->fields[i];
        /* Records that do not parse at all may be many different accidents. */
        if (i == FIELDS_MAX ? field->faulty > 0 && field->faulty == audit->records
                            : field->faulty * 2 > audit->records) {
            return error_set(
                error,
                "the contract does not fit these events: %lld of %lld records fail in the same way; %s",
                (long long)field->faulty, (long long)audit->records, field->example);
        }
    }
    if (audit->in_wrong_unit * 2 > audit->records) {
        return error_set(error, "the contract does not fit these events (seconds or milliseconds?): %s",
                         audit->unit_example);
    }
    bool keyed = contract->dedup.by.count == 0 || audit->records == 0;
    for (size_t i = 0; i < contract->dedup.by.count; i++) {
        keyed |= audit->fields[contract->dedup.by.items[i]].present > 0;
    }
    return keyed || error_set(error,
                              "the contract does not fit these events: none has %s, so dedup would take them "
                              "all for one event",
                              contract->fields[contract->dedup.by.items[0]].path);
}

void audit_write_notes(const struct audit *audit, struct buffer *notes)
{
    if (audit->bad_count > AUDIT_RECORDS_MAX) {
        buffer_printf(notes, "of %lld malformed or rejected records, the first %d are listed\n",
                      (long long)audit->bad_count, AUDIT_RECORDS_MAX);
    }
    for (size_t i = 0; audit->records > 0 && i < audit->contract->field_count; i++) {
        if (audit->fields[i].present == 0) {
            buffer_printf(
                notes,
                "no event has the field %s, so it is null throughout; is the contract's name for it right?\n",
                audit->contract->fields[i].path);
        }
    }
}
