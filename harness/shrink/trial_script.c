#include "shrink/trial_script.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    /* Kafka keeps no order between partitions. A script this short can afford the syncs that do. */
    ORDERED_SENDS_MAX = 64,
    MANY_PARTITIONS = -2
};

#define ITEM "    - {"

void trial_script_add_text(struct buffer *out, struct span text)
{
    bool is_plain = true;
    for (size_t i = 0; i < text.length; i++) {
        is_plain &= text.data[i] >= ' ' && text.data[i] <= '~';
    }
    if (!is_plain) {
        node_write(out, &(struct node){NODE_SCALAR, .quoted = true, .text = text});
        out->length--; /* its newline */
        return;
    }
    buffer_add_char(out, '\'');
    for (size_t i = 0; i < text.length; i++) {
        buffer_add(out, text.data[i] == '\'' ? span_of("''") : (struct span){&text.data[i], 1});
    }
    buffer_add_char(out, '\'');
}

static void add_bytes(struct buffer *out, const char *name, struct span bytes)
{
    bool is_text = bytes.data == NULL || text_is_utf8(bytes);
    buffer_printf(out, is_text ? "%s: " : "%s_base64: ", name);
    if (bytes.data == NULL) {
        buffer_add_text(out, "null");
    } else if (is_text) {
        trial_script_add_text(out, bytes);
    } else {
        buffer_add_char(out, '\'');
        text_add_base64(out, bytes);
        buffer_add_char(out, '\'');
    }
}

static void add_headers(struct buffer *out, struct span headers)
{
    const char *separator = ", headers: [{";
    for (struct unpacker in = unpacker_of(headers); unpacker_more(&in); separator = "}, {") {
        buffer_add_text(out, separator);
        struct span name = unpack_span(&in);
        add_bytes(out, "key", name.data != NULL ? name : span_of(""));
        buffer_add_text(out, ", ");
        add_bytes(out, "value", unpack_span(&in));
    }
    buffer_add_text(out, "}]");
}

static void add_record(struct buffer *out, const char *input, const struct record *record)
{
    buffer_add_text(out, ITEM);
    if (input != NULL) {
        buffer_printf(out, "input: '%s', ", input);
    }
    buffer_printf(out, "partition: %" PRId32 ", ", record->partition);
    if ((record->marks & MARK_LATE_ON_PURPOSE) != 0) {
        buffer_add_text(out, "late: true, ");
    }
    if (record->timestamp_ms != TIME_NONE) {
        buffer_add_text(out, "timestamp: '");
        calendar_write(out, record->timestamp_ms, false);
        buffer_add_text(out, "', ");
    }
    add_bytes(out, "key", record->key);
    buffer_add_text(out, ", ");
    add_bytes(out, "value", record->value);
    if (record->headers.length > 0) {
        add_headers(out, record->headers);
    }
    buffer_add_text(out, "}\n");
}

struct script_builder {
    struct trial_script *script;
    struct step_subset subset;
    bool keeps_order;
    int32_t unsynced; /* the partition of the sends since the last sync; PARTITION_NONE if there are none */
    int64_t wait_ms;  /* not yet written */
    int64_t greatest_ms;
    size_t end;                 /* of the script, but for a sync that nothing follows */
    size_t numbers[FAULTS_MAX]; /* in the script, of the faults that are in force; else 0 */
    size_t in_force;
};

static void flush_wait(struct script_builder *builder)
{
    struct trial_script *script = builder->script;
    if (builder->wait_ms > 0) {
        buffer_printf(&script->text, ITEM "wait: %" PRId64 "ms}\n", builder->wait_ms);
        script->waits_ms += builder->wait_ms;
        builder->wait_ms = 0;
        builder->end = script->text.length;
    }
}

static void add_sync(struct script_builder *builder)
{
    if (builder->unsynced != PARTITION_NONE) {
        flush_wait(builder);
        buffer_add_text(&builder->script->text, ITEM "sync: true}\n");
        builder->unsynced = PARTITION_NONE;
    }
}

static bool is_kept(struct step_subset subset, size_t index)
{
    return subset.kept == NULL || subset.kept[index];
}

/* Whether the send is meant to be in flight at a crash. */
static bool meets_crash(struct step_subset subset, size_t index)
{
    for (size_t i = index; i < subset.input->steps.count && subset.input->steps.items[i].kind != SHRINK_SYNC;
         i++) {
        enum shrink_step_kind kind = subset.input->steps.items[i].kind;
        if (is_kept(subset, i) && (kind == SHRINK_KILL || kind == SHRINK_STOP)) {
            return true;
        }
    }
    return false;
}

static void write_send(struct script_builder *builder, size_t index)
{
    const struct shrink_step *step = &builder->subset.input->steps.items[index];
    int32_t partition = step->partition;
    if (builder->keeps_order && builder->in_force == 0 && builder->unsynced != partition &&
        step->event_time_ms != TIME_NONE && step->event_time_ms <= builder->greatest_ms &&
        !meets_crash(builder->subset, index)) {
        add_sync(builder);
    }
    flush_wait(builder);
    add_record(&builder->script->text, step->input, &step->record);
    builder->unsynced =
        builder->unsynced == PARTITION_NONE || builder->unsynced == partition ? partition : MANY_PARTITIONS;
    builder->greatest_ms = GREATER(builder->greatest_ms, step->event_time_ms);
    builder->script->sends++;
    builder->script->can_pass |= step->counts;
}

static bool would_hit(struct step_subset subset, size_t begin)
{
    const struct shrink_input *input = subset.input;
    size_t fault = (size_t)input->steps.items[begin].argument;
    int32_t partition = input->needs_partition[fault];
    for (size_t i = begin + 1; i < input->steps.count; i++) {
        const struct shrink_step *step = &input->steps.items[i];
        if (step->action == input->steps.items[begin].action) {
            break;
        }
        if (is_kept(subset, i) && step->counts &&
            (partition == PARTITION_NONE || partition == step->partition)) {
            return true;
        }
    }
    return (input->needs_nothing >> fault & 1) != 0;
}

static void write_begin_or_end(struct script_builder *builder, size_t index)
{
    struct trial_script *script = builder->script;
    const struct shrink_step *step = &builder->subset.input->steps.items[index];
    size_t *number = &builder->numbers[step->argument];
    bool begins = step->kind == SHRINK_BEGIN;
    if (begins && script->placed_count < FAULTS_MAX && would_hit(builder->subset, index)) {
        script->placed[script->placed_count++] = (size_t)step->argument;
        *number = script->placed_count;
    }
    if (*number == 0) {
        add_sync(builder);
        return;
    }
    flush_wait(builder);
    buffer_printf(&script->text, ITEM "%s: %zu}\n", begins ? "begin" : "end", *number);
    *number = begins ? *number : 0;
    builder->in_force = begins ? builder->in_force + 1 : builder->in_force - 1;
    builder->unsynced = PARTITION_NONE;
    builder->end = script->text.length;
}

static void write_step(struct script_builder *builder, size_t index)
{
    struct trial_script *script = builder->script;
    const struct shrink_step *step = &builder->subset.input->steps.items[index];
    if (step->kind == SHRINK_SYNC) {
        add_sync(builder);
    } else if (step->kind == SHRINK_WAIT && step->argument > 0 && builder->subset.stretches &&
               builder->in_force == 0 && !meets_crash(builder->subset, index)) {
        add_sync(builder);
        builder->wait_ms = builder->subset.input->longest_hold_ms;
    } else if (step->kind == SHRINK_WAIT) {
        /* No silence in the original was longer. */
        builder->wait_ms = LESSER(builder->wait_ms + step->argument, builder->subset.input->longest_hold_ms);
    } else if (step->kind == SHRINK_BEGIN || step->kind == SHRINK_END) {
        write_begin_or_end(builder, index);
    } else if (step->kind == SHRINK_SEND) {
        write_send(builder, index);
        builder->end = script->text.length;
    } else {
        flush_wait(builder);
        buffer_printf(&script->text, ITEM "crash: %s}\n", step->kind == SHRINK_KILL ? "kill" : "stop");
        script->crashes++;
        builder->end = script->text.length;
    }
}

void trial_script_write(struct trial_script *script, struct step_subset subset)
{
    *script = (struct trial_script){.text = {script->text.data, 0, script->text.capacity}};
    size_t sends = 0;
    for (size_t i = 0; i < subset.input->steps.count; i++) {
        sends += is_kept(subset, i) && subset.input->steps.items[i].kind == SHRINK_SEND;
    }
    struct script_builder builder = {script, subset, sends <= ORDERED_SENDS_MAX, PARTITION_NONE,
                                     .greatest_ms = TIME_NONE};
    for (size_t i = 0; i < subset.input->steps.count; i++) {
        if (is_kept(subset, i)) {
            write_step(&builder, i);
        }
    }
    flush_wait(&builder);
    script->text.length = builder.end;
}

void trial_script_free(struct trial_script *script)
{
    buffer_free(&script->text);
    *script = (struct trial_script){0};
}

void trial_script_describe(struct buffer *out, const struct trial_script *script)
{
    buffer_printf(out, "%zu event%s", script->sends, text_plural((int64_t)script->sends));
    if (script->crashes > 0) {
        buffer_printf(out, ", %zu crash%s", script->crashes, script->crashes == 1 ? "" : "es");
    }
    if (script->placed_count > 0) {
        buffer_printf(out, ", %zu fault%s", script->placed_count, text_plural((int64_t)script->placed_count));
    }
    if (script->waits_ms > 0) {
        struct arena arena = {0};
        buffer_printf(out, ", %s of waiting", calendar_duration_text(&arena, script->waits_ms));
        arena_free(&arena);
    }
}
