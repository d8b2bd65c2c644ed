#include "cli/flags/shared.h"
#include "cli/output/print.h"
#include "examine/examine.h"
#include "workflow/judged_packet.h"

enum {
    ROWS_SHOWN = 20
};

static const struct flag flags[] = {
    {"--all", NULL, "list every finding and cell that differs, not the first 20"},
    {0},
};

static bool run(struct invocation *invocation, struct error *error)
{
    struct judged_packet a = {0};
    struct judged_packet b = {0};
    struct printout printout;
    bool all = invocation_has(invocation, "--all") || invocation_has(invocation, "--json");
    printout_begin(&printout, invocation);
    bool ok = judged_packet_open(&a, &invocation->workflow, invocation->operands.items[0], error) &&
              judged_packet_open(&b, &invocation->workflow, invocation->operands.items[1], error);
    bool differs =
        ok && examine_difference(&printout.listing, a.judgement, b.judgement, all ? SIZE_MAX : ROWS_SHOWN);
    ok = ok && pager_check(a.judgement->analysis->pager, error) &&
         pager_check(b.judgement->analysis->pager, error);
    judged_packet_close(&a);
    judged_packet_close(&b);
    ok = printout_end(&printout, ok, error);
    invocation->status = ok && differs ? RUN_FAILED : RUN_PASSED;
    return ok;
}

const struct command command_diff = {
    .name = "diff",
    .operands = "A B",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Show what changed between two packets; exit 1 if their verdicts, findings or cells differ.",
    .examples = "paritydrill diff reports/runs/fault-recovery reports/runs/fault-recovery-2",
    .flags = {flags, printout_flags, resource_flags},
    .run = run,
};
