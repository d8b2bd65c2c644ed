#include "packet/facts.h"

const char *facts_text(const struct facts *facts, const char *name)
{
    for (size_t i = 0; i < facts->meta.count; i++) {
        if (strcmp(facts->meta.items[i].name, name) == 0) {
            return facts->meta.items[i].value;
        }
    }
    return NULL;
}

int64_t facts_integer(const struct facts *facts, const char *name, int64_t otherwise)
{
    (void)span_to_integer(span_of(facts_text(facts, name)), &otherwise);
    return otherwise;
}

int64_t facts_metric_integer(const struct facts *facts, const char *name, const char *metric,
                             int64_t otherwise)
{
    struct buffer key = {0};
    buffer_printf(&key, "%s.%s", name, metric);
    int64_t value = facts_integer(facts, buffer_text(&key), facts_integer(facts, name, otherwise));
    buffer_free(&key);
    return value;
}

bool facts_is_sentence(const char *name)
{
    static const char *const names[] = {META_UNDRAINED, META_HOLE,        META_DIED,
                                        META_STOPPED,   META_WITH_EVENTS, META_REPLAY_DOUBT};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        found |= strcmp(name, names[i]) == 0;
    }
    return found;
}

const struct stream_fact *facts_stream(const struct facts *facts, const char *name)
{
    for (size_t i = 0; i < facts->streams.count; i++) {
        if (strcmp(facts->streams.items[i].name, name) == 0) {
            return &facts->streams.items[i];
        }
    }
    return NULL;
}

const struct stream_fact *facts_input(const struct facts *facts, const char *name)
{
    struct buffer stream = {0};
    buffer_printf(&stream, STREAM_OF_INPUT "%s", name);
    const struct stream_fact *own = facts_stream(facts, buffer_text(&stream));
    buffer_free(&stream);
    return own != NULL ? own : facts_stream(facts, STREAM_INPUT);
}

size_t facts_input_count(const struct facts *facts)
{
    size_t count = 1;
    for (const char *at = facts_text(facts, META_INPUTS); at != NULL && *at != '\0'; at++) {
        count += *at == ',';
    }
    return count;
}

bool fault_fact_has(const struct fault_fact *fault, enum fault_trait trait)
{
    static const struct {
        const char *kind;
        enum fault_trait trait;
    } traits[] = {{"traffic_spike", FAULT_OVERLOADS},      {"hot_key", FAULT_OVERLOADS},
                  {"clock_skew", FAULT_SKEWS_CLOCK},       {"edge_times", FAULT_SENDS_EDGE_CASES},
                  {"edge_values", FAULT_SENDS_EDGE_CASES}, {"edge_duplicates", FAULT_SENDS_EDGE_CASES}};
    bool has = false;
    for (size_t i = 0; i < COUNT_OF(traits); i++) {
        has |= traits[i].trait == trait && span_is(span_of(fault->kind), traits[i].kind);
    }
    return has;
}
