#include "drill/send_order.h"

#include "support/rows.h"

/* A history is words of three characters and a space:
 *
 *     s0a  send "a" to partition 0       a12  send 1 is acknowledged at offset 2      f1_, u1_  it failed, or
 * is unknown 0a2  "a" is read from partition 0 at offset 2
 *
 * The snapshot is its values in order: a capital if it is marked as ours, and "|" where the history ends. */
static const struct row {
    const char *name;
    const char *history;
    const char *expected;
    struct send_order_losses losses;
} rows[] = {
    {"send order wins over read order", "s0a s1b s0c a00 a10 a21 1b0 0a0 0c1", "ABC|"},
    {"a record may be read before its report", "s0a 0a0 a00", "A|"},
    {"a later send waits for an earlier one", "s0a s1b a10 1b0", "|B", {.unresolved = 1}},
    {"another's record goes before our next one", "s0a s0b a00 a12 0a0 0x1 0b2", "AxB|"},
    {"another's record with our bytes is not ours", "s0a a01 0a0 0a1", "aA|"},
    {"another's record needs no send of ours", "1x0", "x|"},
    {"another's record does not wait for our later sends",
     "s0a 1x0 s0b a00 0a0 s0c a11 0b1",
     "AxB|",
     {.unresolved = 1}},
    {"a failed send holds nothing up", "s0a s0b f0_ a10 0b0", "B|"},
    {"an unknown send is known by its bytes", "s0a s0b u0_ a11 0a0 0b1", "AB|"},
    {"an unknown send that never turns up is told", "s0a s0b u0_ a10 0b0", "B|", {.unresolved = 1}},
    {"a record that was passed over is told", "s0a s0b a00 a11 0b1", "B|", {.unread = 1}},
    {"a record that was never read is told", "s0a s1b a00 a10 1b0", "|B", {.unread = 1}},
};

static bool write_value(void *context, const struct record *record, struct error *error)
{
    (void)error;
    bool ours = record->marks == MARK_LATE_ON_PURPOSE && record->faults == 4;
    assert_true(ours || (record->marks == MARK_FOREIGN && record->faults == 0));
    buffer_add_char(context, (char)(record->value.data[0] - (ours ? 'a' - 'A' : 0)));
    return true;
}

static void play(struct send_order *send_order, const char *word)
{
    static const char outcomes[] = {
        [SEND_ACKNOWLEDGED] = 'a', [SEND_FAILED] = 'f', [SEND_UNKNOWN] = 'u', '\0'};
    const char *outcome = strchr(outcomes, word[0]);
    if (word[0] == 's') {
        send_order_add_send(send_order, &(struct record){.partition = word[1] - '0',
                                                         .marks = MARK_LATE_ON_PURPOSE,
                                                         .faults = 4,
                                                         .seen_ms = word[2],
                                                         .value = {word + 2, 1}});
    } else if (outcome != NULL) {
        (void)send_order_add_report(send_order, &(struct send_report){(uint64_t)(word[1] - '0'),
                                                                      (enum send_outcome)(outcome - outcomes),
                                                                      word[2] == '_' ? -1 : word[2] - '0'});
    } else {
        send_order_add_read(
            send_order,
            &(struct record){.partition = word[0] - '0', .offset = word[2] - '0', .value = {word + 1, 1}});
    }
}

static void check_row(void **state)
{
    const struct row *row = *state;
    struct buffer given = {0};
    struct send_order *send_order = send_order_new(partition_index_of((int32_t[INPUTS_MAX]){2}),
                                                   (struct record_sink){write_value, &given});
    struct send_order_losses losses;
    struct error error;
    for (struct span rest = span_of(row->history); rest.data != NULL;) {
        play(send_order, span_split(&rest, ' ').data);
        assert_ok(send_order_advance(send_order, &error), &error);
    }
    buffer_add_char(&given, '|');
    assert_ok(send_order_finish(send_order, &losses, &error), &error);
    assert_span_is(buffer_span(&given), row->expected);
    assert_int_equal(losses.unread, row->losses.unread);
    assert_int_equal(losses.unresolved, row->losses.unresolved);
    send_order_free(send_order);
    buffer_free(&given);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
