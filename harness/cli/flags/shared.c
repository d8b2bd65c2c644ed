#include "cli/flags/shared.h"

#include <ctype.h>

const struct flag common_flags[] = {
    {"--quiet", NULL, "show no progress, and of a verdict only its first line"},
    {"--help", NULL, "show the command's flags and examples"},
    {0},
};

const struct flag override_flags[] = {
    {"--set", "PATH=VALUE", "override a YAML value; pipeline. and contract. name keys of those files",
     .repeats = true},
    ENCODING_FLAG,
    {0},
};

const struct flag definition_flags[] = {
    {"--contract", "FILE", "judge by this contract in place of the recorded one"},
    {"--pipeline", "FILE", "read the rows by this pipeline file's layout; it runs nothing"},
    {"--trust", NULL, "run the packet's SQL again, in place of taking the rows that it keeps; read it first"},
    {0},
};

const struct flag output_flags[] = {
    {"--out", "DIR", "where to make the run's folder (default: reports/runs)"},
    {"--json", NULL, "print each report as one line of JSON, and nothing else"},
    PROMETHEUS_FLAG,
    {0},
};

const struct flag history_flags[] = {
    {"--history", "FILE", "record the verdict in this SQLite file, and warn of anomalies"},
    {0},
};

const struct flag resource_flags[] = {
    {"--threads", "N", "threads to work on; they never change the result (default: the cores, up to 8)"},
    {"--memory", "SIZE", "memory to use before spilling to $TMPDIR, such as 512MiB (default: 1GiB)"},
    {0},
};

const struct flag cluster_flags[] = {
    {"--bootstrap", "HOSTS", "use your own cluster, at these addresses"},
    {"--cluster", "KIND", "use the embedded cluster, or a local Apache Kafka: embedded or local"},
    {"-F", "FILE", "read client settings: librdkafka's, as kcat does, or Java's client.properties",
     .repeats = true},
    {"-X", "KEY=VALUE", "one client setting; it overrides those of -F", .repeats = true},
    {0},
};

const struct flag permission_flags[] = {
    {"--allow-topic", "NAME",
     "allow the drill, or the pipeline that it starts, to write to this existing topic", .repeats = true},
    {"--allow-irreversible", NULL, "allow faults there that cannot be undone"},
    {0},
};

const struct flag resend_flags[] = {
    {"--pipeline", "FILE", "drill this pipeline in place of the recorded one"},
    {"--trust", NULL, "run the packet's commands, from the files that it names; read those first"},
    {"--scenario", "FILE", "with --trust: the scenario file that holds the commands of the packet's faults"},
    {0},
};

const struct flag selection_flags[] = {
    {"--since", "T",
     "only windows that begin at or after a time or date, or end within a duration such as 24h"},
    {"--until", "T", "only windows that begin before T; a time with no zone is in the window's"},
    {"--sample", "10%", "only this share of the groups, the same ones every time"},
    {0},
};

const struct flag table_flags[] = {
    {"--decimal-mark", "point|comma", "for a table whose numbers, such as 1,234, are ambiguous"},
    {"--dates", "ORDER", "day-first or month-first, for a table whose dates are ambiguous"},
    {"--backslash", "MEANING", "escape or literal, for a TSV file whose backslashes are ambiguous"},
    {0},
};

static bool parse_size(struct span text, int64_t *bytes)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {{"M", 1 << 20}, {"Mi", 1 << 20}, {"MiB", 1 << 20}, {"MB", 1000000},
                 {"G", 1 << 30}, {"Gi", 1 << 30}, {"GiB", 1 << 30}, {"GB", 1000000000}};
    struct span digits = text;
    while (digits.length > 0 && isalpha((unsigned char)digits.data[digits.length - 1])) {
        digits.length--;
    }
    struct decimal size;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (span_is_folded(span_after(text, digits.length), units[i].name) &&
            decimal_parse(span_trim(digits), &size) == DECIMAL_OK &&
            decimal_multiply(size, decimal_of(units[i].bytes), &size) && decimal_rescale(size, 0, &size)) {
            *bytes = (int64_t)size.units;
            return *bytes == size.units;
        }
    }
    return false;
}

static bool read_resources(struct invocation *invocation, struct resources *resources, struct error *error)
{
    const char *memory = invocation_text(invocation, "--memory");
    if (memory != NULL && (!parse_size(span_of(memory), &resources->memory_bytes) ||
                           resources->memory_bytes < RESOURCES_MEMORY_LEAST)) {
        return error_set(error, "--memory takes a size of at least 1MiB, such as 512MiB or 2GiB, not '%s'",
                         memory);
    }
    return invocation_read(
        invocation, &(struct key){"--threads", read_integer, .least = 1, .most = RESOURCES_THREADS_MAX},
        &resources->threads, error);
}

bool shared_flags_read(struct invocation *invocation, struct error *error)
{
    struct workflow *workflow = &invocation->workflow;
    workflow->contract_path = invocation_text(invocation, "--contract");
    workflow->pipeline_path = invocation_text(invocation, "--pipeline");
    workflow->overrides = invocation_texts(invocation, "--set");
    workflow->encoding = invocation_text(invocation, "--encoding");
    workflow->cluster = (struct cluster_choice){
        invocation_text(invocation, "--cluster"), invocation_text(invocation, "--bootstrap"),
        invocation_texts(invocation, "-F"), invocation_texts(invocation, "-X")};
    workflow->permissions = (struct permissions){invocation_texts(invocation, "--allow-topic"),
                                                 invocation_has(invocation, "--allow-irreversible")};
    workflow->trusts_packet = invocation_has(invocation, "--trust");
    workflow->scenario_path = invocation_text(invocation, "--scenario");
    workflow->out = invocation_text(invocation, "--out");
    workflow->history = invocation_text(invocation, "--history");
    return read_resources(invocation, &workflow->resources, error);
}

struct selection_request selection_flags_read(const struct invocation *invocation)
{
    return (struct selection_request){invocation_text(invocation, "--since"),
                                      invocation_text(invocation, "--until"),
                                      invocation_text(invocation, "--sample")};
}

bool table_flags_read(struct invocation *invocation, struct spelling_hints *hints, struct error *error)
{
    static const char *const choices[][3] = {
        {"point", "comma"}, {"day-first", "month-first"}, {"escape", "literal"}};
    int chosen[COUNT_OF(choices)];
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        chosen[i] = -1;
        if (!invocation_read(invocation,
                             &(struct key){table_flags[i].name, read_choice, .choices = choices[i]},
                             &chosen[i], error)) {
            return false;
        }
    }
    *hints = (struct spelling_hints){(char)(chosen[0] < 0 ? 0 : ".,"[chosen[0]]),
                                     (enum date_order)(chosen[1] + 1), (enum backslashes)(chosen[2] + 1)};
    return true;
}
