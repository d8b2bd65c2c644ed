#include "cli/output/run_table.h"

#include <inttypes.h>

#include "base/text.h"
#include "kafka/config/settings.h"
#include "spec/scenario.h"
#include "wire/json/write.h"

enum {
    SUMMARY_BYTES_SHOWN = 140
};

enum result_kind {
    RESULT_PASS,
    RESULT_FAIL,
    RESULT_INCONCLUSIVE,
    RESULT_ERROR,
    RESULT_INTERRUPTED,
    RESULT_COUNT
};

static const struct {
    const char *label, *colour, *counted;
} result_kinds[RESULT_COUNT] = {
    {"PASS", "1;32", "passed"},
    {"FAIL", "1;31", "failed"},
    {"INCONCLUSIVE", "1;33", "inconclusive"},
    {"ERROR", "1;31", "ended in an error"},
    {"INTERRUPTED", "1;33", "interrupted"},
};

static enum result_kind kind_of(const struct suite_row *row)
{
    static const enum result_kind by_status[] = {[RUN_PASSED] = RESULT_PASS,
                                                 [RUN_INCONCLUSIVE] = RESULT_INCONCLUSIVE,
                                                 [RUN_ENVIRONMENT_ERROR] = RESULT_ERROR,
                                                 [RUN_INPUT_ERROR] = RESULT_ERROR,
                                                 [RUN_FAILED] = RESULT_FAIL,
                                                 [RUN_INTERRUPTED] = RESULT_INTERRUPTED};
    return by_status[row->result.status];
}

static bool is_listed(const struct invocation *invocation, const struct suite_row *row)
{
    return !invocation_has(invocation, "--seeds") || row->result.status != RUN_PASSED;
}

static void write_summary(struct buffer *out, const char *summary)
{
    struct span rest = span_of(summary);
    struct span line = span_split(&rest, '\n');
    bool is_cut = line.length > SUMMARY_BYTES_SHOWN;
    if (is_cut) {
        const char *space = memrchr(line.data, ' ', SUMMARY_BYTES_SHOWN);
        line.length = space != NULL ? (size_t)(space - line.data) : SUMMARY_BYTES_SHOWN;
    }
    text_add_printable(out, line);
    buffer_add_text(out, is_cut ? " ...\n" : "\n");
}

static void write_rows(struct buffer *out, const struct invocation *invocation,
                       const struct suite_result *suite)
{
    int label_width = (int)strlen("RESULT");
    int name_width = 0;
    for (size_t i = 0; i < suite->finished; i++) {
        if (is_listed(invocation, &suite->rows[i])) {
            label_width = GREATER(label_width, (int)strlen(result_kinds[kind_of(&suite->rows[i])].label));
            name_width = GREATER(name_width, (int)GREATER(strlen(suite->rows[i].name), strlen("RUN")));
        }
    }
    if (name_width > 0) {
        buffer_printf(out, "%-*s  %-*s  %7s  SUMMARY\n", label_width, "RESULT", name_width, "RUN", "TIME");
    }
    for (const struct suite_row *row = suite->rows; row < suite->rows + suite->finished; row++) {
        enum result_kind kind = kind_of(row);
        if (!is_listed(invocation, row)) {
            continue;
        }
        bool colour = invocation->console.colour;
        buffer_printf(out, colour ? "\033[%sm%-*s\033[0m  " : "%.0s%-*s  ", result_kinds[kind].colour,
                      label_width, result_kinds[kind].label);
        text_add_printable(out, span_of(row->name));
        buffer_printf(out, "%*s  %6.1fs  ", name_width - (int)strlen(row->name), "",
                      (double)row->elapsed_ms / SECOND_MS);
        write_summary(out, row->result.summary);
    }
}

static void write_left_out(struct buffer *out, const struct suite_result *suite)
{
    for (size_t i = 0; i < suite->left_out_count; i++) {
        buffer_printf(out, "Left out %s: ", suite->left_out[i].name);
        text_add_printable(out, span_of(suite->left_out[i].reason));
        buffer_add_char(out, '\n');
    }
}

static void write_counts(struct buffer *out, const struct suite_result *suite)
{
    size_t counts[RESULT_COUNT] = {0};
    for (size_t i = 0; i < suite->finished; i++) {
        counts[kind_of(&suite->rows[i])]++;
    }
    buffer_printf(out, "%zu run%s", suite->planned, text_plural((int64_t)suite->planned));
    const char *separator = ": ";
    for (size_t i = 0; i < RESULT_COUNT; i++) {
        if (counts[i] > 0) {
            buffer_printf(out, "%s%zu %s", separator, counts[i], result_kinds[i].counted);
            separator = ", ";
        }
    }
    if (suite->planned > suite->finished) {
        buffer_printf(out, "%s%zu not started", separator, suite->planned - suite->finished);
    }
    if (suite->left_out_count > 0) {
        buffer_printf(out, "; %zu left out", suite->left_out_count);
    }
    if (suite->shortfall != NULL) {
        buffer_printf(out, "; %s", suite->shortfall);
    }
    buffer_add_char(out, '\n');
}

static bool concerns_all_runs(const char *flag)
{
    static const char *const flags[] = {"--seed", "--seeds", "--jobs",       "--fail-fast",
                                        "--json", "--quiet", "--prometheus", "--shard"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (strcmp(flags[i], flag) == 0) {
            return true;
        }
    }
    return false;
}

/* A CI log is no place for a password. A reference to a variable is none. */
static const char *without_secret(const char *pair, struct arena *arena)
{
    struct span value = span_of(pair);
    const char *name = arena_text(arena, span_split(&value, '='));
    bool is_reference = span_starts(value, "${") && strchr(value.data, '}') == value.data + value.length - 1;
    return settings_is_secret(name) && !is_reference ? arena_printf(arena, "%s=[redacted]", name) : pair;
}

static void write_command(struct buffer *out, const struct invocation *invocation,
                          const struct suite_row *row)
{
    struct arena arena = {0};
    buffer_add_text(out, " ");
    text_add_shell_word(out, invocation->program);
    text_add_shell_word(out, invocation->command->name);
    text_add_shell_word(out,
                        row->operand[0] == '-' ? arena_printf(&arena, "./%s", row->operand) : row->operand);
    buffer_printf(out, " --seed %" PRId64, row->seed);
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const struct given_flag *flag = &invocation->flags.items[i];
        if (concerns_all_runs(flag->name)) {
            continue;
        }
        text_add_shell_word(out, flag->name);
        if (!flag->is_switch) {
            text_add_shell_word(out, strcmp(flag->name, "-X") == 0 ? without_secret(flag->value, &arena)
                                     : strcmp(flag->name, "--set") == 0
                                         ? scenario_repeat_override(&arena, flag->value)
                                         : flag->value);
        }
    }
    buffer_add_char(out, '\n');
    arena_free(&arena);
}

/* For each scenario, the first of its worst runs. */
static void write_commands(struct buffer *out, const struct invocation *invocation,
                           const struct suite_result *suite)
{
    const struct suite_row *worst = NULL;
    for (const struct suite_row *row = suite->rows; row < suite->rows + suite->finished; row++) {
        if (row->result.status != RUN_PASSED && kind_of(row) != RESULT_INTERRUPTED &&
            (worst == NULL || row->result.status > worst->result.status)) {
            worst = row;
        }
        if (worst != NULL && (row + 1 == suite->rows + suite->finished || row[1].operand != row->operand)) {
            buffer_add_text(out, "To repeat ");
            text_add_printable(out, span_of(worst->name));
            buffer_add_text(out, ":\n");
            write_command(out, invocation, worst);
            worst = NULL;
        }
    }
}

void run_table_write(struct buffer *out, const struct invocation *invocation,
                     const struct suite_result *suite)
{
    write_rows(out, invocation, suite);
    write_left_out(out, suite);
    write_counts(out, suite);
    if (invocation_has(invocation, "--seeds") || invocation->workflow.is_gate) {
        write_commands(out, invocation, suite);
    }
}

static void write_json_entry(struct buffer *out, const char *name, const char *reason)
{
    struct buffer line = {0};
    json_open(&line, NULL, '{');
    json_put_text(&line, "name", name);
    json_put_text(&line, "left_out", reason);
    buffer_printf(out, "%s}\n", buffer_text(&line));
    buffer_free(&line);
}

void run_table_write_list(struct buffer *out, const struct suite_result *suite, bool as_json)
{
    for (size_t i = 0; i < suite->planned; i++) {
        if (as_json) {
            write_json_entry(out, suite->rows[i].name, NULL);
        } else {
            text_add_printable(out, span_of(suite->rows[i].name));
            buffer_add_char(out, '\n');
        }
    }
    if (!as_json) {
        write_left_out(out, suite);
    }
    for (size_t i = 0; as_json && i < suite->left_out_count; i++) {
        write_json_entry(out, suite->left_out[i].name, suite->left_out[i].reason);
    }
}
