#include "events/filter.h"
#include "support/rows.h"
#include "support/steps.h"

enum {
    EVENTS = 2000
};

#define COUNTING "metrics: [{name: m, window: 1m, measures: {n: count}}]"

static const struct row {
    const char *name;
    const char *contract;
    size_t least_groups, most_groups; /* of the first metric */
} rows[] = {
    {"nothing but a time", "events: {time: t}\n" COUNTING, 1, 1},
    {"nested fields and a pattern",
     "events: {id: meta.id, time: {field: meta.at, format: '%d/%m/%Y %H:%M:%S', zone: Asia/Kolkata}, dedup: "
     "{keep: last}}\n"
     "metrics: [{name: m, window: 1h, group_by: [shop.city, shop.open], measures: {s: {sum: q * p}}}]",
     20, 50},
    {"a numeric ID and a numeric group",
     "events: {id: id, time: {field: t, format: epoch_s}, fields: {id: integer, g: integer}, dedup: {}}\n"
     "metrics: [{name: m, window: 1m, group_by: g, measures: {n: count}}]",
     4, 30},
    {"a composite dedup key",
     "events: {time: t, key: shop, fields: {line: {type: integer, min: 1, max: 3}}, dedup: {by: [shop, line, "
     "order]}}\n"
     "metrics: [{name: m, window: 1m, group_by: shop, measures: {n: count}}]",
     4, 30},
    {"filters of every sort, with no hints",
     "events:\n  time: t\n  fields: {live: boolean, size: integer, due: timestamp}\n"
     "  where: {kind: [a, b], env: {not: [test]}, live: true, size: {min: 90000, max: 90002}, code: 7,\n"
     "          price: {max: -0.001}, deleted: {exists: false}, user: {exists: true}, tier: {min: gold},\n"
     "          due: {min: '2030-01-01T00:00:00Z'}}\n" COUNTING,
     1, 1},
    {"metrics that exclude each other",
     "events: {time: t}\nmetrics: [{name: a, window: 1m, where: {k: x}, group_by: k, measures: {n: count}},\n"
     "          {name: b, window: 1m, where: {k: y, n: {min: 9000}}, measures: {n: count}}]",
     2, 4},
    {"fields in the key, a header and the Kafka timestamp",
     "events: {id: '@header.id', time: '@timestamp', schema: {field: '@header.v', accept: [2]}, dedup: {}}\n"
     "metrics: [{name: m, window: 1m, group_by: '@key', measures: {n: count}}]",
     4, 30},
    {"a bare local date",
     "events: {time: {field: day, format: '%Y-%m-%d', zone: America/New_York}}\n"
     "metrics: [{name: m, window: {size: 1d, zone: America/New_York}, measures: {n: count}}]",
     1, 1},
    {"a JSON key",
     "events: {time: t}\nmetrics: [{name: m, window: 1m, group_by: '@key.shop', measures: {n: count}}]", 4,
     30},
    {"the ID as the key", "events: {id: id, key: id, time: t, dedup: {}}\n" COUNTING, 1, 1},
    {"a lookup table",
     "events: {time: t, lookup: {file: tests/traffic/regions.csv, on: shop, fields: region}}\n"
     "metrics: [{name: m, window: 1m, group_by: region, measures: {n: count}}]",
     2, 2},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct steps steps = steps_of("traffic: {events: 2000}", NULL, row->contract);
    const struct contract *contract = steps.setup->contract;
    struct event_decoder *decoder = NULL;
    struct interner identities = {0};
    struct interner groups = {0};
    struct buffer packed = {0};
    struct error error;
    size_t counted = 0;
    unsigned busy_partitions = 0;
    unsigned closed[2] = {0};
    assert_ok(event_decoder_new(&decoder, contract->inputs, &error), &error);
    for (size_t i = 0; i < steps.sends.count; i++) {
        const struct step *send = &steps.sends.items[i];
        struct event event;
        assert_ok(event_decode(decoder, &send->record, &event, &error), &error);
        assert_int_equal(event.class, EVENT_ACCEPTED);
        assert_int_equal(event.time_ms, send->event_time_ms);
        assert_int_equal(send->record.marks, i < EVENTS ? 0 : MARK_CLOSING);
        packed.length = 0;
        event_pack_fields(&packed, contract->inputs, &event, &contract->inputs->dedup.by);
        assert_true(contract->inputs->dedup.by.count == 0 ||
                    interner_add(&identities, buffer_span(&packed)) == i);
        packed.length = 0;
        event_pack_fields(&packed, contract->inputs, &event, &contract->metrics[0].group_by);
        (void)interner_add(&groups, buffer_span(&packed));
        counted += filter_counts(contract, &event);
        busy_partitions |= (unsigned)(i < EVENTS) << send->record.partition;
        for (size_t j = 0; i >= EVENTS && j < contract->metric_count; j++) {
            closed[j] |= (unsigned)(filter_counts(contract, &event) &&
                                    filter_passes(contract->inputs, &event, &contract->metrics[j].where))
                         << send->record.partition;
        }
    }
    assert_in_range(counted, EVENTS * 3 / 4, steps.sends.count);
    assert_in_range(interner_count(&groups), row->least_groups, row->most_groups);
    assert_int_equal(busy_partitions, 0xf);
    for (size_t j = 0; j < contract->metric_count; j++) {
        assert_int_equal(closed[j], 0xf);
    }
    event_decoder_free(decoder);
    interner_free(&identities);
    interner_free(&groups);
    buffer_free(&packed);
    steps_free(&steps);
}

static void hints_are_followed(void **state)
{
    (void)state;
    struct steps steps = steps_of(
        "traffic: {events: 2000, closing: false}", NULL,
        "events:\n  time: t\n  where: {kind: sale}\n  fields:\n    kind: {type: string, values: [sale, "
        "ping]}\n"
        "    shop: {type: string, distinct: 7}\n    amount: {type: decimal, min: 0.50, max: 900}\n" COUNTING);
    struct interner kinds = {0};
    struct interner shops = {0};
    struct interner amounts = {0};
    for (size_t i = 0; i < steps.sends.count; i++) {
        const char *amount = steps_field(&steps, &steps.sends.items[i], "amount");
        assert_true(strtod(amount, NULL) >= 0.5 && strtod(amount, NULL) <= 900);
        assert_int_equal(amount[strlen(amount) - 3], '.');
        (void)interner_add(&amounts, span_of(amount));
        (void)interner_add(&kinds, span_of(steps_field(&steps, &steps.sends.items[i], "kind")));
        (void)interner_add(&shops, span_of(steps_field(&steps, &steps.sends.items[i], "shop")));
    }
    assert_int_equal(interner_count(&kinds), 2);
    assert_int_not_equal(interner_find(&kinds, span_of("ping")), INTERNER_ABSENT);
    assert_int_equal(interner_count(&shops), 7);
    assert_int_equal(interner_count(&amounts), 2000);
    interner_free(&kinds);
    interner_free(&shops);
    interner_free(&amounts);
    steps_free(&steps);
}

static void a_key_stays_on_its_partition(void **state)
{
    (void)state;
    struct steps steps =
        steps_of("traffic: {events: 500, partitions: 3, stragglers: 2}\nfaults: [pause_partition: {for: 2m}]",
                 NULL, NULL);
    const int32_t by_murmur2[] = {2, 2, 1, 2, 1, 1, 0, 2}; /* for k-1 to k-8, from Java's client */
    for (size_t i = 0; i < steps.sends.count; i++) {
        const struct step *send = &steps.sends.items[i];
        const char *key = steps_field(&steps, send, "k");
        assert_span_is(send->record.key, key);
        assert_int_equal(send->record.partition, by_murmur2[key[2] - '1']);
    }
    steps_free(&steps);
}

static void times_advance_evenly_within_the_disorder(void **state)
{
    (void)state;
    struct steps steps = steps_of(
        "traffic: {events: 600, span: 10m, disorder: 5s, start: now, timestamp: event_time, closing: false}",
        NULL, NULL);
    int64_t most_behind_ms = 0;
    for (size_t i = 0; i < steps.sends.count; i++) {
        const struct step *send = &steps.sends.items[i];
        int64_t time_ms = steps_integer(&steps, send, "t");
        assert_int_equal(send->due_ms, STEPS_NOW_MS + (int64_t)i * 1000);
        assert_in_range(time_ms, GREATER(STEPS_NOW_MS, send->due_ms - 5000), send->due_ms);
        assert_int_equal(send->record.timestamp_ms, time_ms);
        most_behind_ms = GREATER(most_behind_ms, send->due_ms - time_ms);
    }
    assert_true(most_behind_ms > 4500);
    steps_free(&steps);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_TESTS(cmocka_unit_test(hints_are_followed),
                                                 cmocka_unit_test(a_key_stays_on_its_partition),
                                                 cmocka_unit_test(times_advance_evenly_within_the_disorder));
}
