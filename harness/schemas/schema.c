#include "schemas/schema.h"

#include "wire/format.h"

bool schema_parse_recorded(struct schema **out, struct span text, struct error *error)
{
    struct error ignored;
    for (size_t i = 0; wire_formats[i] != NULL; i++) {
        if (wire_formats[i]->parse_schema(out, &(struct schema_source){text}, i == 0 ? error : &ignored)) {
            return true;
        }
    }
    return false;
}

bool schema_for_message(struct schema **out, const struct schema *schema, const char *message,
                        struct error *error)
{
    return schema->format->parse_schema(out, &(struct schema_source){schema->text, message}, error);
}

void schema_free(struct schema *schema)
{
    if (schema != NULL) {
        arena_free(&schema->arena);
        free(schema);
    }
}
