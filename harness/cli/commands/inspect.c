#include "base/text.h"
#include "cli/flags/shared.h"
#include "cli/output/print.h"
#include "examine/examine.h"
#include "workflow/judged_packet.h"

static const struct flag flags[] = {
    {"--event", "ID", "trace the event with this ID, or at a place such as 0:412"},
    {"--window", "T",
     "list the cells of the window that holds T, their rows and their events; none for metrics with no "
     "windows"},
    {"--group", "[FIELD=]VALUE", "with --window: only the cells of this group", .repeats = true},
    {"--key", "[COLUMN=]VALUE", "list a query's rows with this in their key, and the records that made them",
     .repeats = true},
    {"--metric", "NAME", "with --window or --key: only this metric"},
    {"--show", "WHAT", "print the recorded scenario, pipeline, contract or log"},
    {0},
};

static bool check_flags(const struct invocation *invocation, struct error *error)
{
    bool window = invocation_has(invocation, "--window");
    bool show = invocation_has(invocation, "--show");
    bool key = invocation_has(invocation, "--key");
    if (window + show + key + invocation_has(invocation, "--event") > 1) {
        return error_set(error, "give only one of --event, --window, --key and --show");
    }
    if (show && invocation_has(invocation, "--json")) {
        return error_set(error, "--show prints text as it was recorded, and takes no --json");
    }
    return window ||
           !(invocation_has(invocation, "--group") || (invocation_has(invocation, "--metric") && !key)) ||
           error_set(error, "--group and --metric need --window T; for a query's row, give --key");
}

static bool show_log(const struct facts *facts, struct error *error)
{
    struct buffer text = {0};
    for (size_t i = 0; i < facts->logs.count; i++) {
        const struct log_fact *log = &facts->logs.items[i];
        calendar_write(&text, GREATER(LESSER(log->at_ms, TIME_LAST_MS), 0), true);
        buffer_printf(&text, " %s: %s\n", log->source, log->line);
    }
    bool ok = printout_lines(buffer_span(&text), error);
    buffer_free(&text);
    return ok;
}

/* It judges nothing, so it serves for a packet whose contract does not fit its records too. */
static bool show(struct invocation *invocation, struct error *error)
{
    static const char *const parts[] = {"scenario", "pipeline", "contract", "log", NULL};
    int part = 0;
    struct judged_packet opened = {0};
    bool ok =
        invocation_read(invocation, &(struct key){"--show", read_choice, .choices = parts}, &part, error) &&
        judged_packet_load(&opened, &invocation->workflow, invocation->operands.items[0], DEFINITIONS_NONE,
                           error);
    const struct packet *packet = opened.packet;
    if (ok && part == DOCUMENT_COUNT) {
        ok = show_log(packet_facts(packet), error);
    } else if (ok) {
        const char *text = packet_document(packet, (enum document)part);
        ok = text != NULL ? printout_lines(span_of(text), error)
                          : error_set(error, "%s has no %s", packet_path(packet), parts[part]);
    }
    judged_packet_close(&opened);
    return ok;
}

static bool examine(struct invocation *invocation, struct error *error)
{
    struct judged_packet judged = {0};
    struct printout printout;
    bool has_key = invocation_has(invocation, "--key");
    struct window_choice choice = {.time_ms = TIME_NONE,
                                   .groups = invocation_texts(invocation, has_key ? "--key" : "--group")};
    const char *event = invocation_text(invocation, "--event");
    printout_begin(&printout, invocation);
    bool ok =
        (span_is(span_of(invocation_text(invocation, "--window")), "none") ||
         invocation_read(invocation, &(struct key){"--window", read_instant}, &choice.time_ms, error)) &&
        judged_packet_open(&judged, &invocation->workflow, invocation->operands.items[0], error) &&
        judged_packet_choose_metric(&judged, invocation_text(invocation, "--metric"), &choice.metric, error);
    if (ok && event != NULL) {
        ok = examine_event(&printout.listing, judged.judgement, event, error);
    } else if (ok && (has_key || invocation_has(invocation, "--window"))) {
        ok = examine_window(&printout.listing, judged.judgement, &choice, error);
    } else if (ok) {
        examine_overview(&printout.listing, judged.judgement);
    }
    judged_packet_close(&judged);
    return printout_end(&printout, ok, error);
}

static bool run(struct invocation *invocation, struct error *error)
{
    return check_flags(invocation, error) &&
           (invocation_has(invocation, "--show") ? show : examine)(invocation, error);
}

const struct command command_inspect = {
    .name = "inspect",
    .operands = "PACKET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Show what happened in a packet, or to one event, window or row.",
    .examples = "paritydrill inspect packet.db\n"
                "paritydrill inspect packet.db --event r-1041\n"
                "paritydrill inspect packet.db --window 2026-03-01T10:00:00Z --group store=store-07\n"
                "paritydrill inspect packet.db --key order_id=o-17",
    .flags = {flags, definition_flags, override_flags, printout_flags, resource_flags},
    .run = run,
};
