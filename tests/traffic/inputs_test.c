/* Traffic for several inputs. What is sent is read back by json-c. */
#include <json-c/json.h>

#include "support/rows.h"
#include "support/setup.h"
#include "support/steps.h"
#include "traffic/plan.h"

enum {
    ORDERS,
    PAYMENTS,
    WITHIN_MS = 60000
};

#define CONTRACT(payment)                                                                                    \
    "inputs:\n"                                                                                              \
    "  orders: {id: order, time: {field: t, format: epoch_ms}, key: order, dedup: {by: order},\n"            \
    "           fields: {user: {type: string, distinct: 5}, total: decimal}}\n"                              \
    "  payments: {time: {field: t, format: epoch_ms}, key: order, " payment "}\n"                            \
    "metrics: [{name: m, sql: select 1, lateness: {allowed: 10s}}]\n"
#define REFERS "order: {type: string, refers: orders.order, within: 1m}"

static const char contract[] = CONTRACT("id: id, dedup: {by: id}, fields: {paid: decimal, " REFERS "}");
static const char job[] = "{command: job, engine: flink-sql}";

struct matches {
    int payments, unmatched, before_partner, most_for_one;
    int at[4]; /* 1 ms before the order, with it, on the bound, and 1 ms after that */
    int outside;
};

static bool is_closing(const struct step *send)
{
    return (send->record.marks & MARK_CLOSING) != 0;
}

static struct matches count_matches(struct steps *steps)
{
    static const int64_t edges_ms[] = {-1, 0, WITHIN_MS, WITHIN_MS + 1};
    const struct step *sends = steps->sends.items;
    struct matches matches = {0};
    struct interner orders = {0};
    size_t *places = arena_new(&steps->arena, steps->sends.count, sizeof *places);
    int *counts = arena_new(&steps->arena, steps->sends.count, sizeof *counts);
    for (size_t i = 0; i < steps->sends.count; i++) {
        if (sends[i].record.input == ORDERS) {
            places[interner_add(&orders, span_of(steps_field(steps, &sends[i], "order")))] = i;
        }
    }
    for (size_t i = 0; i < steps->sends.count; i++) {
        if (sends[i].record.input != PAYMENTS) {
            continue;
        }
        uint32_t order = interner_find(&orders, span_of(steps_field(steps, &sends[i], "order")));
        assert_span_is(sends[i].record.key, steps_field(steps, &sends[i], "order"));
        matches.payments += !is_closing(&sends[i]);
        if (order == INTERNER_ABSENT) {
            matches.unmatched += !is_closing(&sends[i]);
            continue;
        }
        const struct step *partner = &sends[places[order]];
        assert_false(is_closing(&sends[i]) || is_closing(partner));
        assert_int_equal(sends[i].record.partition, partner->record.partition);
        int64_t after_ms = steps_integer(steps, &sends[i], "t") - steps_integer(steps, partner, "t");
        for (size_t j = 0; j < COUNT_OF(edges_ms); j++) {
            matches.at[j] += after_ms == edges_ms[j];
        }
        matches.outside += after_ms < -1 || after_ms > WITHIN_MS + 1;
        matches.before_partner += i < places[order] && after_ms >= 0;
        counts[order]++;
        matches.most_for_one = GREATER(matches.most_for_one, counts[order]);
    }
    interner_free(&orders);
    return matches;
}

static void most_match_and_some_lie_on_each_edge(void **state)
{
    (void)state;
    struct steps steps = steps_of("traffic: {events: 6000}", job, contract);
    struct matches matches = count_matches(&steps);
    assert_in_range(matches.payments, 3900, 4300);
    assert_in_range(matches.unmatched, 320, 480);
    assert_in_range(matches.before_partner, 20, 70);
    for (size_t i = 0; i < COUNT_OF(matches.at); i++) {
        assert_in_range(matches.at[i], 8, 70);
    }
    assert_int_equal(matches.outside, 0);
    assert_true(matches.most_for_one > 3);
    for (size_t i = 1; i < steps.sends.count; i++) {
        const struct step *send = &steps.sends.items[i];
        assert_true(send->event_time_ms >= send[-1].event_time_ms - 1);
    }
    steps_free(&steps);
}

static void an_id_that_refers_takes_each_partner_once(void **state)
{
    (void)state;
    struct steps steps =
        steps_of("traffic: {events: 2000}", job, CONTRACT("id: order, fields: {" REFERS "}"));
    struct matches matches = count_matches(&steps);
    assert_int_equal(matches.most_for_one, 1);
    assert_in_range(matches.payments - matches.unmatched, 750, 1000);
    steps_free(&steps);
}

static void closing_events_reach_every_partition_with_names_of_their_own(void **state)
{
    (void)state;
    struct steps steps = steps_of("traffic: {events: 300, partitions: {payments: 6}}", job, contract);
    unsigned closed[2] = {0};
    for (size_t i = 0; i < steps.sends.count; i++) {
        const struct step *send = &steps.sends.items[i];
        closed[send->record.input] |= (unsigned)is_closing(send) << send->record.partition;
        assert_int_equal(is_closing(send),
                         send->event_time_ms > steps.sends.items[0].event_time_ms + 2 * DAY_MS);
        if (send->record.input == ORDERS) {
            assert_int_equal(is_closing(send), strlen(steps_field(&steps, send, "user")) > strlen("user-5"));
        }
    }
    assert_int_equal(closed[ORDERS], 0xf);
    assert_int_equal(closed[PAYMENTS], 0x3f);
    steps_free(&steps);
}

static void sessions_of_a_few_busy_users_both_merge_and_end(void **state)
{
    (void)state;
    struct steps steps = steps_of("traffic: {events: 3000, closing: false}", job, contract);
    int64_t latest_ms[5] = {0};
    int ends = 0;
    for (size_t i = 0; i < steps.sends.count; i++) {
        const struct step *send = &steps.sends.items[i];
        if (send->record.input == ORDERS) {
            int64_t *user_ms = &latest_ms[steps_field(&steps, send, "user")[strlen("user-")] - '1'];
            ends += *user_ms != 0 && send->event_time_ms - *user_ms > WITHIN_MS;
            *user_ms = send->event_time_ms;
        }
    }
    assert_in_range(ends, 3, 20);
    steps_free(&steps);
}

static void faults_touch_the_inputs_that_they_are_aimed_at(void **state)
{
    (void)state;
    static const struct {
        const char *fault;
        unsigned inputs; /* a bit for each */
    } rows[] = {
        {"duplicate_burst: {at: 3m}", 3},
        {"duplicate_burst: {at: 3m, input: payments}", 2},
        {"correction_burst: {at: 3m}", 3},
        {"correction_burst: {at: 3m, fields: paid}", 2},
        {"late_events: {input: orders}", 1},
        {"reorder: {input: payments}", 2},
        {"clock_skew: {by: -5s, input: payments}", 2},
        {"pause_partition: {at: 1m, for: 2m}", 3},
        {"pause_partition: {at: 1m, for: 2m, input: payments}", 2},
        {"malformed_event: {at: 1m}", 3},
        {"malformed_event: {at: 1m, input: payments}", 2},
        {"boundary_events: {}", 3},
        {"boundary_events: {input: orders}", 1},
        {"traffic_spike: {for: 1m, input: orders}", 1},
        {"hot_key: {}", 1},
        {"hot_key: {input: payments}", 2},
        {"field_corruption: {}", 1},
        {"field_corruption: {field: paid}", 2},
        {"schema_change: {input: payments}", 2},
        {"random: {count: 12, input: payments}", 2},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct steps steps = steps_of(
            arena_printf(&arena, "{traffic: {events: 600}, faults: [%s]}", rows[i].fault), job, contract);
        unsigned touched = 0;
        for (size_t j = 0; j < steps.sends.count; j++) {
            const struct record *record = &steps.sends.items[j].record;
            touched |= (unsigned)(record->faults != 0) << record->input;
        }
        if (touched != rows[i].inputs || plan_fault(steps.plan, 0).hits == 0) {
            FAIL("%s touched the inputs %u", rows[i].fault, touched);
        }
        steps_free(&steps);
    }
    arena_free(&arena);
}

static void lists_have_up_to_three_different_elements(void **state)
{
    (void)state;
    struct steps steps =
        steps_of("traffic: {events: 600, closing: false}", job,
                 CONTRACT("fields: {order: string, 'tags[]': {type: string, values: [a, b, c]}, "
                          "'cart.lines[].of': {type: string, refers: orders.order}, "
                          "'cart.lines[].sizes[]': {type: integer, min: 7, max: 7}}"));
    struct interner orders = {0};
    unsigned lengths = 0;
    int lines = 0;
    int matched = 0;
    for (const struct step *send = steps.sends.items; send < steps.sends.items + steps.sends.count; send++) {
        if (send->record.input == ORDERS) {
            (void)interner_add(&orders, span_of(steps_field(&steps, send, "order")));
            continue;
        }
        struct json_object *root = json_tokener_parse(send->record.value.data);
        struct json_object *list = json_object_object_get(json_object_object_get(root, "cart"), "lines");
        struct json_object *tags = json_object_object_get(root, "tags");
        assert_true(
            json_object_array_length(tags) < 2 ||
            !json_object_equal(json_object_array_get_idx(tags, 0), json_object_array_get_idx(tags, 1)));
        lengths |= 1U << json_object_array_length(list);
        for (size_t i = 0; i < json_object_array_length(list); i++, lines++) {
            struct json_object *line = json_object_array_get_idx(list, i);
            struct json_object *size = json_object_array_get_idx(json_object_object_get(line, "sizes"), 0);
            const char *order = json_object_get_string(json_object_object_get(line, "of"));
            assert_true(size == NULL || json_object_get_int(size) == 7);
            matched += interner_find(&orders, span_of(order)) != INTERNER_ABSENT;
        }
        json_object_put(root);
    }
    assert_int_equal(lengths, 0xf);
    assert_in_range(100 * matched, 80 * lines, 95 * lines);
    interner_free(&orders);
    steps_free(&steps);
}

static void a_script_names_each_records_input(void **state)
{
    (void)state;
    struct steps steps = steps_of("traffic: {closing: false, script: [\n"
                                  "  {input: payments, partition: 5, value: {id: p, order: o, t: 2}},\n"
                                  "  {input: orders, value: {order: o, t: 1}}]}",
                                  job, contract);
    assert_int_equal(steps.sends.items[0].record.input, PAYMENTS);
    assert_int_equal(steps.sends.items[1].record.input, ORDERS);
    assert_span_is(steps.sends.items[1].record.key, "o");
    assert_int_equal(plan_partition_count(steps.plan, ORDERS), 4);
    assert_int_equal(plan_partition_count(steps.plan, PAYMENTS), 6);
    steps_free(&steps);
}

static void the_timescale_is_the_first_that_the_contract_gives(void **state)
{
    (void)state;
    static const struct {
        const char *field, *metric;
        int64_t timescale_ms;
    } rows[] = {
        {"string", "", MINUTE_MS},
        {"string", "lateness: {allowed: 5s}", 30 * SECOND_MS},
        {"{type: string, refers: events.user, within: 20s}", "lateness: {allowed: 5s}", 20 * SECOND_MS},
        {"{type: string, refers: events.user, within: 20s}", "lateness: {allowed: 1h}", HOUR_MS},
        {"{type: string, refers: events.user, within: 20s}", "timescale: 3s", 3 * SECOND_MS},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct setup *setup = setup_from_texts(
            NULL, NULL,
            arena_printf(&arena,
                         "{events: {time: t, fields: {user: %s}}, metrics: [{name: m, sql: select 1, %s}]}",
                         rows[i].field, rows[i].metric));
        assert_int_equal(contract_scale(setup->contract).window_ms, rows[i].timescale_ms);
        setup_free(setup);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(most_match_and_some_lie_on_each_edge),
        cmocka_unit_test(an_id_that_refers_takes_each_partner_once),
        cmocka_unit_test(closing_events_reach_every_partition_with_names_of_their_own),
        cmocka_unit_test(sessions_of_a_few_busy_users_both_merge_and_end),
        cmocka_unit_test(faults_touch_the_inputs_that_they_are_aimed_at),
        cmocka_unit_test(lists_have_up_to_three_different_elements),
        cmocka_unit_test(a_script_names_each_records_input),
        cmocka_unit_test(the_timescale_is_the_first_that_the_contract_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
