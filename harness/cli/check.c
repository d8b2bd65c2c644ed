#include "cli/outcome.h"

static const struct flag flags[] = {
    {"--contract", "FILE", "judge by this contract in place of the recorded one"},
    {"--out", "DIR", "also write the reports, in a new folder there"},
    {"--json", NULL, "print the report as one line of JSON, and nothing else"},
    {0},
};

static int run(struct invocation *invocation)
{
    struct error error;
    struct packet *packet = NULL;
    if (!packet_open(&packet, invocation->operands.items[0], &error)) {
        return command_fail(&error);
    }
    struct setup_request request = packet_setup_request(packet);
    request.overrides = invocation_texts(invocation, "--set");
    if (invocation_has(invocation, "--contract")) {
        request.sources[DOCUMENT_CONTRACT] =
            (struct document_source){.path = invocation_text(invocation, "--contract")};
    }
    int code = outcome_judge(invocation, packet, &request, false);
    packet_close(packet);
    return code;
}

const struct command command_check = {
    .name = "check",
    .operands = "PACKET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Judge a packet again, with no broker and without changing it.",
    .examples = "paritydrill check reports/runs/fault-recovery/packet.db\n"
                "paritydrill check packet.db --contract proposed.yaml",
    .flags = {flags, override_flags},
    .run = run,
};
