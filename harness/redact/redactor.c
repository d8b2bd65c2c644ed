#include "redact/redactor.h"

#include "base/text.h"
#include "redact/payload.h"
#include "wire/envelope.h"
#include "wire/json/write.h"
#include "wire/schema_frame.h"

static const struct rule dropped = {.treatment = TREAT_DROP};
static const struct rule pseudonym = {.treatment = TREAT_PSEUDONYM, .type = FIELD_ANY};

/* How the records of one stream are written. */
struct stream_format {
    struct redactor *redactor;
    const struct rules *rules;
    const struct wire *wire;
    bool is_side; /* a record may be an envelope around an event, or say where one lies */
    bool has_integer_keys;
    bool keeps_extra_columns;
};

static void add_text(const struct stream_format *stream, struct buffer *out, enum place place,
                     struct span path, struct span text)
{
    const struct rule *rule = rules_find(stream->rules, place, path);
    struct value value = {VALUE_STRING, text};
    struct value result =
        rules_apply(rule != NULL ? rule : &pseudonym, &stream->redactor->pseudonyms, &value);
    buffer_add(out, result.text);
}

/* As Kafka's IntegerSerializer and LongSerializer write it. */
static bool add_binary_integer(const struct stream_format *stream, struct buffer *out, struct span bytes)
{
    bool is_text = !stream->has_integer_keys && text_is_utf8(bytes);
    uint64_t bits = bytes.length > 0 && (bytes.data[0] & 0x80) != 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.length; i++) {
        is_text &= (unsigned char)bytes.data[i] >= ' ';
        bits = bits << 8 | (unsigned char)bytes.data[i];
    }
    if (is_text || (bytes.length != sizeof(int32_t) && bytes.length != sizeof(int64_t))) {
        return false;
    }
    bits = (uint64_t)pseudonym_of_integer(&stream->redactor->pseudonyms, (int64_t)bits);
    for (size_t i = bytes.length; i-- > 0;) {
        buffer_add_char(out, (char)(bits >> 8 * i));
    }
    return true;
}

/* A format with a schema, or JSON that may have a registry's prefix. False, with nothing added, if it is
 * neither. */
static bool add_structured(const struct stream_format *stream, const struct payload *payload,
                           struct buffer *out, const struct record *record, enum record_part part)
{
    struct span bytes = record_part(record, part);
    struct frame frame;
    const struct schema *schema = frame_open(stream->wire, record, part, &frame);
    size_t start = out->length;
    buffer_add(out, span_between(bytes.data, frame.body.data));
    if (schema != NULL
            ? payload_rewrite_body(payload, out, frame_reading_schema(wire_part(stream->wire, part), schema),
                                   frame.body)
            : frame.schema_id.length > 0 && span_starts(frame.body, "{") &&
                  payload_rewrite_json(payload, out, frame.body)) {
        return true;
    }
    out->length = start;
    /* A plain key of digits is text, and may begin with a zero. */
    return (part == PART_VALUE || span_starts(bytes, "{") || span_starts(bytes, "\"")) &&
           payload_rewrite_json(payload, out, bytes);
}

/* Every part of a key stays, so that keys that differed still do. */
static void add_key(const struct stream_format *stream, struct buffer *out, const struct record *record)
{
    const struct payload payload = {stream->rules, &stream->redactor->pseudonyms, PLACE_KEY, &pseudonym};
    if ((stream->has_integer_keys || !add_structured(stream, &payload, out, record, PART_KEY)) &&
        !add_binary_integer(stream, out, record->key)) {
        add_text(stream, out, PLACE_KEY, span_of(""), record->key);
    }
}

static bool is_malformed(const struct redactor *redactor, struct span value)
{
    uint64_t hash = span_hash(value);
    return interner_find(&redactor->malformed, INTERNER_KEY(hash)) != INTERNER_ABSENT;
}

/* How well a side record fits the input that it is set to. */
static size_t measure_fit(struct redactor *redactor, const struct record *record)
{
    uint64_t hash = span_hash(record->value);
    uint32_t malformed = interner_find(&redactor->malformed, INTERNER_KEY(hash));
    struct event event;
    struct error ignored;
    if (malformed != INTERNER_ABSENT) {
        return redactor->malformed_inputs.items[malformed] == record->input;
    }
    if (!event_decoders_decode(&redactor->decoders, record, &event, &ignored)) {
        return 0;
    }
    size_t fields = 0;
    for (size_t i = 0; i < event.input->field_count; i++) {
        fields += event.values[i].kind != VALUE_ABSENT;
    }
    return event.class == EVENT_ACCEPTED ? SIZE_MAX : fields;
}

/* A side record does not say which input it is of. Where several fit it equally, it keeps only what they all
 * treat alike. The caller frees the rules. */
static struct stream_format find_side_format(struct redactor *redactor, struct record record,
                                             struct rules *rules)
{
    const struct contract *contract = redactor->setup->contract;
    struct stream_format stream = {redactor, rules};
    size_t best = 0;
    for (record.input = 0; record.input < contract->input_count; record.input++) {
        const struct rules *own = &redactor->events[record.input];
        size_t fit = measure_fit(redactor, &record);
        if (record.input == 0 || fit > best) {
            best = fit;
            stream.wire = &contract->inputs[record.input].wire;
            rules->list.count = 0;
            for (size_t i = 0; i < own->list.count; i++) {
                LIST_PUSH(rules->list, own->list.items[i]);
            }
        } else if (fit == best) {
            rules_keep_shared(rules, own);
        }
    }
    return stream;
}

static bool ends_with(struct span name, const char *word)
{
    return name.length >= strlen(word) && span_is_folded(span_after(name, name.length - strlen(word)), word);
}

/* Whether a dead letter's header or member says where its record lies. */
static bool is_location(const struct redactor *redactor, struct span name, struct span value)
{
    int64_t number = 0;
    bool is_binary = (value.length == 4 || value.length == 8) && value.data[0] == 0;
    return ((ends_with(name, "partition") || ends_with(name, "offset")) &&
            (is_binary || span_to_integer(value, &number))) ||
           (ends_with(name, "topic") && pseudonyms_keeps(&redactor->pseudonyms, value));
}

static void add_value(const struct stream_format *stream, struct buffer *out, const struct record *record);

/* The event that an envelope carries, as an object, a string or base64, must come out as it does in the
 * input. */
static bool rewrite_envelope_member(void *context, struct buffer *out, struct span name,
                                    const struct value *member)
{
    const struct stream_format *outer = context;
    if (member->kind == VALUE_NULL || member->text.length == 0 ||
        is_location(outer->redactor, name, member->text)) {
        json_write_value(out, member);
        return true;
    }
    struct buffer decoded = {0};
    struct buffer event = {0};
    bool carries = is_malformed(outer->redactor, member->text) ||
                   (span_starts(member->text, "{") && !rules_reach_below(outer->rules, PLACE_VALUE, name)) ||
                   (span_starts(member->text, "{") && span_is(name, "payload"));
    bool is_base64 =
        !carries && text_add_unbase64(&decoded, member->text) &&
        (is_malformed(outer->redactor, buffer_span(&decoded)) || span_starts(buffer_span(&decoded), "{\""));
    if (carries || is_base64) {
        struct record record = {.value = is_base64 ? buffer_span(&decoded) : member->text};
        struct rules rules = {0};
        struct stream_format inner = find_side_format(outer->redactor, record, &rules);
        add_value(&inner, &event, &record);
        rules_free(&rules);
        decoded.length = 0;
        if (is_base64 || !text_is_utf8(buffer_span(&event))) {
            text_add_base64(&decoded, buffer_span(&event));
            json_write_string(out, buffer_span(&decoded));
        } else if (member->kind == VALUE_STRING) {
            json_write_string(out, buffer_span(&event));
        } else {
            buffer_add(out, buffer_span(&event));
        }
    }
    buffer_free(&decoded);
    buffer_free(&event);
    return carries || is_base64;
}

static void add_value(const struct stream_format *stream, struct buffer *out, const struct record *record)
{
    struct redactor *redactor = stream->redactor;
    bool may_wrap = stream->is_side && !is_malformed(redactor, record->value);
    const struct payload payload = {stream->rules,
                                    &redactor->pseudonyms,
                                    PLACE_VALUE,
                                    redactor->redaction == REDACT_VALUES ? &pseudonym : &dropped,
                                    may_wrap ? rewrite_envelope_member : NULL,
                                    (void *)stream,
                                    stream->keeps_extra_columns};
    if (record->value.length == 0 || add_structured(stream, &payload, out, record, PART_VALUE)) {
        return;
    }
    if (!stream->rules->for_rows && rules_find(stream->rules, PLACE_VALUE, span_of("")) != NULL) {
        add_text(stream, out, PLACE_VALUE, span_of(""), record->value);
        return;
    }
    const struct wire_format *format = stream->wire->value.format;
    buffer_add_text(out, format != NULL ? format->unreadable_prefix : "");
    buffer_add_text(out, "unreadable, and redacted: ");
    buffer_add(out, pseudonym_of(&redactor->pseudonyms, record->value, false));
}

static void rewrite_headers(const struct stream_format *stream, struct record *record)
{
    struct redactor *redactor = stream->redactor;
    struct buffer text = {0};
    redactor->headers.length = 0;
    for (struct unpacker in = unpacker_of(record->headers); unpacker_more(&in);) {
        struct span name = unpack_span(&in);
        struct span value = unpack_span(&in);
        name = name.data != NULL ? name : span_of("");
        bool is_schema_id = frame_is_header(name, value);
        if (is_schema_id || (stream->is_side && is_location(redactor, name, value))) {
            record_add_header(&redactor->headers, name, value);
            continue;
        }
        text.length = 0;
        add_text(stream, &text, PLACE_HEADER, name, value);
        bool keeps_name =
            redactor->redaction == REDACT_VALUES || rules_find(stream->rules, PLACE_HEADER, name) != NULL;
        record_add_header(&redactor->headers,
                          keeps_name ? name : pseudonym_of(&redactor->pseudonyms, name, false),
                          value.data != NULL ? buffer_span(&text) : value);
    }
    buffer_free(&text);
    record->headers = record->headers.data != NULL ? buffer_span(&redactor->headers) : record->headers;
}

/* Once the key and the value are in their buffers. */
static void finish(const struct stream_format *stream, struct record *record)
{
    record->key = record->key.data != NULL ? buffer_span(&stream->redactor->key) : record->key;
    record->value = record->value.data != NULL ? buffer_span(&stream->redactor->value) : record->value;
    rewrite_headers(stream, record);
}

static void rewrite_event(const struct stream_format *stream, struct record *record)
{
    struct redactor *redactor = stream->redactor;
    redactor->key.length = redactor->value.length = 0;
    add_key(stream, &redactor->key, record);
    add_value(stream, &redactor->value, record);
    finish(stream, record);
}

void redactor_event(struct redactor *redactor, struct record *record)
{
    struct event event;
    struct error counts_as_malformed;
    if (!redactor->has_no_side_records &&
        (!event_decoders_decode(&redactor->decoders, record, &event, &counts_as_malformed) ||
         event.class >= EVENT_MALFORMED)) {
        uint64_t hash = span_hash(record->value);
        if (interner_add(&redactor->malformed, INTERNER_KEY(hash)) == redactor->malformed_inputs.count) {
            LIST_PUSH(redactor->malformed_inputs, record->input);
        }
    }
    rewrite_event(&(struct stream_format){redactor, &redactor->events[record->input],
                                          &redactor->setup->contract->inputs[record->input].wire},
                  record);
}

void redactor_side_record(struct redactor *redactor, struct record *record)
{
    struct rules rules = {0};
    struct stream_format stream = find_side_format(redactor, *record, &rules);
    stream.is_side = true;
    rewrite_event(&stream, record);
    rules_free(&rules);
}

void redactor_row(struct redactor *redactor, const struct rules *rules, const struct layout *layout,
                  struct record *record)
{
    const struct stream_format stream = {
        redactor, rules, &layout->wire,
        .has_integer_keys = layout->key_format >= KEY_INT32 && layout->key_format <= KEY_WINDOWED_INT64,
        .keeps_extra_columns = redactor->keeps_extra_columns && layout->mode == MODE_CHANGELOG};
    struct record inner = *record;
    redactor->key.length = redactor->value.length = 0;
    if (record->key.data != NULL) {
        /* Only the window is taken off, so that an integer stays in its bytes. */
        struct row_key key = {record->key};
        if (key_format_has_window(layout->key_format)) {
            (void)envelope_key(&key, record->key,
                               layout->key_format == KEY_SESSION ? KEY_SESSION : KEY_WINDOWED);
        }
        inner.key = key.inner;
        buffer_add(&redactor->key, span_between(record->key.data, inner.key.data));
        add_key(&stream, &redactor->key, &inner);
        buffer_add(&redactor->key,
                   span_between(inner.key.data + inner.key.length, record->key.data + record->key.length));
    }
    if (layout->value_format == VALUE_FORMAT_TEXT) {
        add_text(&stream, &redactor->value, PLACE_VALUE, span_of(""),
                 record->value.data != NULL ? span_trim(record->value) : record->value);
    } else if (layout_has_bare_value(layout) && record->value.length == sizeof(int64_t)) {
        const struct rule *rule = rules_find(rules, PLACE_VALUE, span_of(""));
        struct stream_format bare = {redactor, .has_integer_keys = true};
        if (rule == NULL || rule->treatment != TREAT_PSEUDONYM ||
            !add_binary_integer(&bare, &redactor->value, record->value)) {
            buffer_add(&redactor->value, record->value);
        }
    } else {
        add_value(&stream, &redactor->value, record);
    }
    finish(&stream, record);
}

void redactor_add_group(struct redactor *redactor, struct buffer *out, const struct metric *metric,
                        struct span group)
{
    struct unpacker in = unpacker_of(group);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        struct rule rule = rules_of_field(redactor->setup->contract, metric->input, metric->group_by.items[i],
                                          redactor->redaction);
        struct value value = {VALUE_STRING, unpack_span(&in)};
        pack_span(out, value.text.data != NULL ? rules_apply(&rule, &redactor->pseudonyms, &value).text
                                               : value.text);
    }
}
