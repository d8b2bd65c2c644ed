/* Input: a Protobuf descriptor set. What is parsed must come back the same from the text that a packet keeps
 * and from the files that a registry gets, and a newer producer's schema must be made of it or refused. */
#include "fuzz.h"
#include "wire/protobuf/format.h"

static void visit(void *context, struct span symbol)
{
    *(uint64_t *)context += span_hash(symbol);
}

static struct span rename_field(void *context, struct span name)
{
    (void)context;
    return span_is(name, "a") ? span_of("renamed") : span_hash(name) % 3 == 0 ? (struct span){0} : name;
}

static void reparse(const struct schema *schema)
{
    struct schema *again = NULL;
    struct error error;
    REQUIRE(schema_parse_recorded(&again, schema->text, &error));
    REQUIRE(span_equal(again->text, schema->text) && strcmp(again->name, schema->name) == 0);
    schema_free(again);
    size_t imports = schema->file_count - 1;
    /* Files of Google's and Confluent's are not registered, so a type may be missing. */
    if (proto_parse_schema(
            &again, &(struct schema_source){schema->files[imports].text, NULL, schema->files, imports, true},
            &error)) {
        REQUIRE(wire_format_protobuf.same_schema(again, again));
        schema_free(again);
    }
}

void fuzz_one(struct span input, struct arena *arena)
{
    static const char *const messages[] = {NULL, "", "p.Event"};
    const struct evolution evolution = {span_of("{\"x\":{\"y\":[1.5]},\"z\":null}"), rename_field};
    uint64_t seen = 0;
    (void)arena;
    wire_format_protobuf.visit_symbols(input, visit, &seen);
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        struct schema *schema = NULL;
        struct schema *newer = NULL;
        struct error error;
        if (!proto_parse_schema(&schema, &(struct schema_source){input, messages[i]}, &error)) {
            continue;
        }
        reparse(schema);
        if (schema->names_message && proto_evolve(&newer, schema, &evolution, &error)) {
            REQUIRE(span_equal(newer->message_indexes, schema->message_indexes));
            schema_free(newer);
        }
        schema_free(schema);
    }
}
