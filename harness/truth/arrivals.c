#include "truth/arrivals.h"

#include "events/decoders.h"

static bool add_entry(void *context, const struct ledger_entry *entry, struct error *error)
{
    (void)error;
    struct arrivals *arrivals = context;
    arrivals->items[entry->ordinal] = (struct arrived_event){entry->time_ms,
                                                             entry->kafka_ms,
                                                             entry->partition,
                                                             (uint16_t)entry->marks,
                                                             (uint8_t)entry->input,
                                                             (uint8_t)entry->class,
                                                             (uint8_t)entry->dedup_role,
                                                             entry_counts(entry),
                                                             entry->passes,
                                                             entry->aborted,
                                                             entry->faults};
    return true;
}

bool arrivals_read(struct arrivals *arrivals, const struct ledger *ledger, struct record_source source,
                   struct error *error)
{
    *arrivals = (struct arrivals){ledger->contract, source,
                                  memory_new((size_t)ledger->count, sizeof *arrivals->items), ledger->count};
    return ledger_walk_records(ledger, add_entry, arrivals, error);
}

struct arrival_walk {
    const struct arrivals *arrivals;
    uint32_t inputs;
    arrival_visitor *visit;
    void *context;
    struct event_decoders decoders;
    int64_t next;
};

static bool take_record(void *context, const struct record *record, struct error *error)
{
    struct arrival_walk *walk = context;
    int64_t ordinal = walk->next++;
    struct event event;
    return ordinal >= walk->arrivals->count ||
           !arrival_is_of(&walk->arrivals->items[ordinal], walk->inputs) ||
           (event_decoders_decode(&walk->decoders, record, &event, error) &&
            walk->visit(walk->context, ordinal, record, &event, error));
}

bool arrivals_walk(const struct arrivals *arrivals, uint32_t inputs, arrival_visitor *visit, void *context,
                   struct error *error)
{
    struct arrival_walk walk = {arrivals, inputs, visit, context, {arrivals->contract}};
    bool ok =
        arrivals->source.read(arrivals->source.context, (struct record_sink){take_record, &walk}, error);
    event_decoders_release(&walk.decoders);
    return ok;
}
