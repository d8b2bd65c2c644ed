#include <unistd.h>

#include "cli/flags/shared.h"
#include "cli/output/print.h"
#include "examine/export.h"
#include "workflow/judged_packet.h"

enum export_part {
    PART_EVENTS,
    PART_LATE,
    PART_DEAD_LETTERS,
    PART_EXPECTED,
    PART_OBSERVED,
    PART_FINDINGS
};

static const struct flag flags[] = {
    {"--format", "jsonl|csv", "JSON Lines (the default), or CSV that is safe to open in a spreadsheet"},
    {"--metric", "NAME", "only this metric's cells or findings"},
    {"--input", "NAME",
     "of several inputs: the one whose events are printed, or whose fields are the columns"},
    {0},
};

static bool choose_input(const struct input **input, struct invocation *invocation,
                         const struct contract *contract, bool is_needed, struct error *error)
{
    const char *name = invocation_text(invocation, "--input");
    int index = name != NULL                 ? contract_find_input(contract, span_of(name))
                : contract->input_count == 1 ? 0
                                             : -1;
    *input = index >= 0 ? &contract->inputs[index] : NULL;
    return index >= 0 || (name == NULL && !is_needed) ||
           error_set(error, "%s one of the contract's inputs: %s",
                     name != NULL ? "--input must name"
                                  : "CSV has the columns of one input, so give --input with",
                     contract_input_names(contract, &invocation->arena));
}

/* Records need no judging, which is most of the work. */
static bool print_records(struct invocation *invocation, struct judged_packet *judged, enum export_part part,
                          struct export_sink sink, struct error *error)
{
    static const char *const streams[] = {STREAM_INPUT, STREAM_LATE, STREAM_DEAD_LETTER};
    if (invocation_has(invocation, "--metric")) {
        return error_set(error, "--metric is for expected, observed and findings");
    }
    const struct input *input = NULL;
    return judged_packet_load(judged, &invocation->workflow, invocation->operands.items[0],
                              DEFINITIONS_REPLACED, error) &&
           choose_input(&input, invocation, judged->setup->contract, sink.csv, error) &&
           export_records(judged->packet, judged->setup->contract, input, streams[part], sink, error);
}

static bool print_verdict(struct invocation *invocation, struct judged_packet *judged, enum export_part part,
                          struct export_sink sink, struct error *error)
{
    int metric = -1;
    if (invocation_has(invocation, "--input")) {
        return error_set(error, "--input is for events, late and dead-letters");
    }
    if (!judged_packet_open(judged, &invocation->workflow, invocation->operands.items[0], error) ||
        !judged_packet_choose_metric(judged, invocation_text(invocation, "--metric"), &metric, error)) {
        return false;
    }
    return part == PART_FINDINGS
               ? export_findings(judged->judgement, metric, sink, error)
               : export_cells(judged->judgement->analysis, metric, part == PART_OBSERVED, sink, error);
}

static bool run(struct invocation *invocation, struct error *error)
{
    static const char *const parts[] = {"events",   "late", "dead-letters", "expected", "observed",
                                        "findings", NULL};
    static const char *const formats[] = {"jsonl", "csv", NULL};
    struct judged_packet judged = {0};
    struct node word = {NODE_SCALAR, .file = "export", .text = span_of(invocation->operands.items[1])};
    struct reader reader = {.arena = &invocation->arena, .error = error};
    int part = 0;
    int format = 0;
    bool ok = read_choice(&reader, &word, &(struct key){"part", .choices = parts}, &part) &&
              invocation_read(invocation, &(struct key){"--format", read_choice, .choices = formats}, &format,
                              error);
    /* A file or a pipe gets every byte. */
    struct export_sink sink = {format == 1, isatty(STDOUT_FILENO) ? printout_lines : console_print};
    ok = ok && (part < PART_EXPECTED ? print_records : print_verdict)(invocation, &judged,
                                                                      (enum export_part)part, sink, error);
    if (ok && !packet_is_finished(judged.packet)) {
        console_say("paritydrill: ", span_of("the packet is incomplete: its run was killed or interrupted"));
    }
    judged_packet_close(&judged);
    return ok;
}

const struct command command_export = {
    .name = "export",
    .operands = "PACKET events|expected|observed|findings|late|dead-letters",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Print a packet's events, expected figures, published rows or findings.",
    .examples = "paritydrill export packet.db events > events.jsonl\n"
                "paritydrill export packet.db expected --format csv > expected.csv",
    .flags = {flags, definition_flags, override_flags, resource_flags},
    .run = run,
};
