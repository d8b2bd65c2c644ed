#include "events/event.h"
#include "spec/setup.h"
#include "support/rows.h"

static const char CONTRACT[] = "events:\n"
                               "  time: {field: at, format: epoch_ms}\n"
                               "  fields: {shop: integer, rate: decimal}\n"
                               "  lookup: {file: shops, on: shop, key: number, fields: [rate]}\n"
                               "metrics: [{name: m, window: 1h, measures: {n: {sum: rate}}}]\n";

/* The event is of shop 7, and has a rate of its own. */
static const struct row {
    const char *name, *table, *rate, *problem;
} tables[] = {
    {"CSV", "number,rate\n6,0.1\n7,0.25\n", "0.25"},
    {"JSON", "[{\"number\":7,\"rate\":0.25}]", "0.25"},
    {"keys match as numbers", "Number;Rate\n007;0,25\n", "0.25"},
    {"no row gives null", "number,rate\n6,0.1\n", "null"},
    {"two rows for a key", "number,rate\n7,1\n7.0,2\n", NULL, "shops:3: a second row for number"},
    {"a row with no key", "number,rate\n,1\n", NULL, "shops:2: the row has no number"},
    {"a wrong type", "number,rate\n7,high\n", NULL, "shops:2: rate is not of the type decimal"},
    {"a missing column", "number,rates\n7,1\n", NULL, "no column rate; the nearest is 'rates'"},
};

static void check_table(void **state)
{
    const struct row *row = *state;
    struct attachments attachments = {0};
    attachments_put(&attachments, "lookup:shops", span_of(row->table));
    struct setup_request request = {.sources[DOCUMENT_CONTRACT] = {"c.yaml", CONTRACT},
                                    .attachments = &attachments};
    struct setup *setup = NULL;
    struct event_decoder *decoder = NULL;
    struct error error;
    assert_ok(setup_load(&setup, &request, &error), &error);
    bool ok = event_decoder_new(&decoder, setup->contract->inputs, &error);
    if (row->problem != NULL) {
        assert_false(ok);
        assert_contains(error.message, row->problem);
    } else {
        struct event event;
        struct buffer text = {0};
        struct record record = {.value = span_of("{\"at\":1,\"shop\":7,\"rate\":99}")};
        assert_ok(ok && event_decode(decoder, &record, &event, &error), &error);
        decimal_write(&text, event.numbers[setup->contract->inputs->lookups[0].fields.items[0]]);
        assert_string_equal(buffer_text(&text), row->rate);
        buffer_free(&text);
    }
    event_decoder_free(decoder);
    setup_free(setup);
    attachments_free(&attachments);
}

int main(void)
{
    return RUN_ROWS(tables, check_table);
}
