#include <pwd.h>
#include <unistd.h>

#include "cli/flags/shared.h"
#include "cli/output/print.h"
#include "cli/output/repair_plan.h"

static const struct flag flags[] = {
    {"--sqlite", "FILE", "repair a table of this SQLite database"},
    {"--postgres", "FILE", "write an SQL script that repairs a PostgreSQL table"},
    {"--rows", "FILE", "write the rebuilt rows as JSON Lines, for any other store"},
    {"--apply", NULL, "do it; without this, only the plan is shown"},
    {"--undo", "ID", "put back the rows that this repair, or the `last`, changed; it needs no packet"},
    {"--approver", "NAME", "who approved it, for the record (default: your login)"},
    {"--history", "FILE", "also record the restatement in this history, for `catalog`"},
    {"--metric", "NAME", "the metric to repair, if several are wrong"},
    {"--table", "NAME", "the table (default: the metric's name)"},
    {"--column", "NAME=COLUMN", "the column for a field of the rows; with no COLUMN, leave it out",
     .repeats = true},
    {"--time-format", "FORMAT", "how the table writes a window's time, if not as the recorded rows do"},
    {"--version", "V", "the correction version (default: one past the greatest published)"},
    {"--since", "T",
     "only windows that begin at or after a time or date, or end within a duration such as 24h"},
    {"--until", "T", "only windows that begin before T"},
    {"--all", NULL, "rebuild every judged window, accepted losses and right ones too"},
    {"--force", NULL, "replace rows that the packet never saw"},
    {"--allow-trigger-deletes", NULL,
     "go on though a trigger of the table deletes rows, which no undo restores"},
    {0},
};

static const char *find_approver(struct invocation *invocation)
{
    if (invocation_has(invocation, "--approver")) {
        return invocation_text(invocation, "--approver");
    }
    const struct passwd *user = getpwuid(getuid());
    return user != NULL ? arena_text(&invocation->arena, span_of(user->pw_name))
                        : arena_printf(&invocation->arena, "user %u", getuid());
}

static bool read_options(struct invocation *invocation, struct repair_options *options, struct error *error)
{
    static const char *const names[] = {"--sqlite", "--postgres", "--rows"};
    *options = (struct repair_options){
        .destination = TO_NOWHERE,
        .applies = invocation_has(invocation, "--apply"),
        .allows_trigger_deletes = invocation_has(invocation, "--allow-trigger-deletes"),
        .approver = find_approver(invocation),
        .packet_path = invocation->operands.count > 0 ? invocation->operands.items[0] : NULL,
        .metric = invocation_text(invocation, "--metric")};
    for (enum repair_destination i = TO_SQLITE; i < TO_NOWHERE; i++) {
        const char *path = invocation_text(invocation, names[i]);
        if (path != NULL && options->path != NULL) {
            return error_set(error, "give only one of --sqlite, --postgres and --rows");
        }
        if (path != NULL && (path[0] == '\0' || strcmp(path, "-") == 0 || strstr(path, "://") != NULL)) {
            return error_set(error, "%s takes the name of a file%s", names[i],
                             i == TO_POSTGRES ? ", for a script that you then give to psql" : "");
        }
        const char *ending = path != NULL ? strrchr(path, '.') : NULL;
        if (i == TO_ROWS && span_is_folded(span_of(ending), ".csv")) {
            return error_set(error,
                             "--rows writes JSON Lines, which tell null from empty; for a spreadsheet, "
                             "use: export PACKET expected --format csv");
        }
        if (path != NULL) {
            options->path = path;
            options->destination = i;
        }
    }
    return options->path != NULL || !options->applies ||
           error_set(error, "--apply needs one of --sqlite FILE, --postgres FILE and --rows FILE");
}

static bool read_undo_options(struct invocation *invocation, struct repair_options *options, int64_t *id,
                              struct error *error)
{
    static const char *const repair_only[] = {"--rows",  "--table", "--column", "--time-format", "--version",
                                              "--since", "--until", "--all",    "--force"};
    struct span given = span_of(invocation_text(invocation, "--undo"));
    if (!span_is(given, "last") && (!span_to_integer(given, id) || *id < 1)) {
        return error_set(error, "--undo takes the ID that the repair printed, or `last`");
    }
    for (size_t i = 0; i < COUNT_OF(repair_only); i++) {
        if (invocation_has(invocation, repair_only[i])) {
            return error_set(error,
                             "%s does not go with --undo, which puts back exactly the rows that a repair "
                             "saved in its database",
                             repair_only[i]);
        }
    }
    if (!invocation_has(invocation, "--sqlite") && !invocation_has(invocation, "--postgres")) {
        return error_set(error, "--undo needs --sqlite FILE or --postgres FILE");
    }
    if (!read_options(invocation, options, error)) {
        return false;
    }
    bool needs_packet = options->destination == TO_POSTGRES && invocation->workflow.history != NULL;
    if (needs_packet && invocation->operands.count == 0) {
        return error_set(error,
                         "to find a script's repair in the history, give the PACKET that it was made from");
    }
    return needs_packet || (invocation->operands.count == 0 && !invocation_has(invocation, "--metric")) ||
           error_set(error, "--undo finds the repair by its ID; leave out PACKET and --metric");
}

static bool undo_repair(struct invocation *invocation, struct error *error)
{
    struct repair_options options;
    struct repair_undo undo;
    struct printout printout;
    int64_t id = 0;
    if (!read_undo_options(invocation, &options, &id, error)) {
        return false;
    }
    printout_begin(&printout, invocation);
    bool ok = repair_undo_run(&undo, &invocation->workflow, &options, id, error);
    if (ok) {
        repair_plan_show_undo(&printout.listing, &undo, &options, invocation->workflow.history);
        ok = spill_check(&undo.spill, error);
    }
    sqlite_undo_close(&undo.sqlite);
    ok = printout_end(&printout, ok, error);
    repair_undo_close(&undo, ok);
    return ok;
}

static bool run(struct invocation *invocation, struct error *error)
{
    if (invocation_has(invocation, "--undo")) {
        return undo_repair(invocation, error);
    }
    if (invocation->operands.count == 0) {
        return error_set(error, "usage: paritydrill repair PACKET [FLAGS]; see paritydrill repair --help");
    }
    struct repair_request request = {
        .selection = selection_flags_read(invocation),
        .table = invocation_text(invocation, "--table"),
        .time_format = invocation_text(invocation, "--time-format"),
        .version = invocation_text(invocation, "--version"),
        .columns = invocation_texts(invocation, "--column"),
        .rebuilds_all = invocation_has(invocation, "--all"),
        .replaces_unseen_rows = invocation_has(invocation, "--force"),
    };
    if (!read_options(invocation, &request.options, error)) {
        return false;
    }
    struct repair repair;
    struct printout printout;
    printout_begin(&printout, invocation);
    bool ok = repair_run(&repair, &invocation->workflow, &request, error);
    if (ok) {
        repair_plan_show(&printout.listing, &repair);
        ok = spill_check(&repair.spill, error);
    }
    invocation->status = repair.leaves_windows ? RUN_INCONCLUSIVE : RUN_PASSED;
    ok = printout_end(&printout, ok, error);
    repair_close(&repair, ok);
    return ok;
}

const struct command command_repair = {
    .name = "repair",
    .operands = "[PACKET]",
    .most_operands = 1,
    .summary = "Rebuild a packet's wrong windows or rows from its snapshot, or undo such a repair.",
    .examples = "paritydrill repair packet.db\n"
                "paritydrill repair packet.db --sqlite results.db --table hourly_sales --apply\n"
                "paritydrill repair packet.db --postgres repair.sql --table finance.hourly_sales --apply\n"
                "paritydrill repair --undo last --sqlite results.db --apply",
    .flags = {flags, definition_flags, override_flags, printout_flags, resource_flags},
    .run = run,
};
