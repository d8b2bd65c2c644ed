#include "workflow/redact.h"
#include "base/text.h"
#include "cli/flags/shared.h"

static const struct flag flags[] = {
    {"--out", "FILE", "the new packet; it must not exist"},
    {0},
};

static bool say_what_is_kept(const struct redact_result *result, const char *path, struct error *error)
{
    struct buffer text = {0};
    size_t findings = result->findings;
    buffer_add_text(&text, "REDACTED  ");
    text_add_printable(&text, span_of(path));
    buffer_printf(&text,
                  " has the same verdict, counts and %zu finding%s.\n  kept        times and amounts (",
                  findings, text_plural((int64_t)findings));
    text_add_printable(&text, span_of(result->kept_fields));
    buffer_add_text(
        &text,
        "), the published figures, booleans, partitions and offsets;\n"
        "              topic and file names, Avro schemas, and the rest of the YAML files\n"
        "  pseudonyms  IDs, keys, headers, groups, other fields and filters' values; their key is not kept\n"
        "  removed     all other fields, malformed payloads, logs, commands, examples and owners\n");
    if (result->has_query) {
        buffer_add_text(&text, "              and the SQL. Of a query's rows only the columns named above "
                               "are kept; the others,\n"
                               "              counts too, have pseudonyms\n");
    }
    if (result->was_replay) {
        buffer_add_text(&text, "              and the findings of the packet that this one replayed\n");
    }
    return console_print_and_free(&text, error);
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct redact_result result;
    const char *path = invocation_text(invocation, "--out");
    if (path == NULL || path[0] == '\0') {
        return error_set(error, "redact needs --out FILE, the new packet");
    }
    return redact_run(&result, &invocation->workflow, invocation->operands.items[0], path, error) &&
           say_what_is_kept(&result, path, error);
}

const struct command command_redact = {
    .name = "redact",
    .operands = "PACKET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Copy a packet without its personal data; the copy has the same findings.",
    .examples = "paritydrill redact reports/runs/orders/packet.db --out shared.db",
    .flags = {flags, resource_flags},
    .run = run,
};
