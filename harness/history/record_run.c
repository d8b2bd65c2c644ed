#include "history/record_run.h"

#include "base/file.h"
#include "base/text.h"
#include "compare/cell_view.h"
#include "compare/coverage/due_windows.h"
#include "history/catalog.h"
#include "history/connection.h"
#include "history/find_anomalies.h"
#include "history/passes.h"
#include "history/past_runs.h"
#include "history/position.h"
#include "history/reported.h"
#include "history/resume_offsets.h"

const char *history_reconcile_source(struct arena *arena, const char *pipeline)
{
    return arena_printf(arena, "reconcile %s", pipeline);
}

struct triage_item history_record_item(const struct run_entry *entry, const char *kind,
                                       const struct metric *metric)
{
    const struct contract *contract = entry->judgement->analysis->contract;
    return (struct triage_item){
        .kind = kind,
        .contract = contract->name,
        .metric = metric != NULL ? metric->name : NULL,
        .source = entry->source,
        .since_ms = TIME_NONE,
        .until_ms = TIME_NONE,
        .owner = contract->owner_team != NULL ? contract->owner_team : contract->owner_contact,
    };
}

static void add_run(struct run_entry *entry, int64_t now_ms)
{
    const struct judgement *judgement = entry->judgement;
    const struct analysis *analysis = judgement->analysis;
    const struct setup *setup = judgement->setup;
    entry->source = setup->scenario != NULL
                        ? arena_printf(entry->arena, "run %s on %s", judgement->name, setup->pipeline->name)
                        : history_reconcile_source(entry->arena, setup->pipeline->name);
    database_execute(&entry->history->database, "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                     WITH(INTEGER(now_ms), TEXT(entry->source), TEXT(analysis->contract->name),
                          TEXT(verdict_names[judgement->overall.verdict]), TEXT(judgement->overall.summary),
                          TEXT(file_absolute(entry->arena, packet_path(analysis->packet))),
                          TEXT(facts_text(analysis->facts, META_VERSION "pipeline")),
                          TEXT(facts_text(analysis->facts, META_VERSION "contract_sha256"))));
    entry->run = database_integer(&entry->history->database, "SELECT last_insert_rowid()", NULL, TIME_NONE);
}

/* A check whose failures all name other metrics says nothing against this one. */
static bool fails(const struct findings *findings, const char *check, const struct metric *metric)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (finding->severity == SEVERITY_FAIL &&
            (finding->metric == NULL || strcmp(finding->metric->name, metric->name) == 0) &&
            strcmp(finding->check, check) == 0) {
            return true;
        }
    }
    return findings_count(findings, check, SEVERITY_FAIL) == 0;
}

/* Of its figures, whatever the scenario expected. */
static enum verdict judge_metric(const struct judgement *judgement, const struct metric *metric,
                                 const struct comparison *comparison)
{
    bool is_sure = comparison != NULL && comparison->doubt == NULL &&
                   judgement->analysis->unfinished == NULL &&
                   comparison->states[CELL_RIGHT] + comparison->states[CELL_WRONG] > 0;
    for (size_t i = 0; i < judgement->results.count; i++) {
        const struct check_result *result = &judgement->results.items[i];
        if (result->outcome.verdict == VERDICT_FAIL && !check_named(result->name)->is_about_other_checks &&
            fails(&judgement->findings, result->name, metric)) {
            return VERDICT_FAIL;
        }
        is_sure &= result->outcome.verdict != VERDICT_INCONCLUSIVE;
    }
    return is_sure ? VERDICT_PASS : VERDICT_INCONCLUSIVE;
}

static void add_verdicts(const struct run_entry *entry)
{
    const struct analysis *analysis = entry->judgement->analysis;
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        const struct metric *metric = &analysis->contract->metrics[i];
        const struct comparison *comparison = cell_view_comparison(analysis, i);
        if (comparison != NULL && due_is_waiting(comparison)) {
            continue;
        }
        int64_t wrong = comparison != NULL ? comparison->states[CELL_WRONG] : 0;
        database_execute(&entry->history->database, "INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?)",
                         WITH(TEXT(analysis->contract->name), TEXT(metric->name), INTEGER(entry->run),
                              TEXT(verdict_names[judge_metric(entry->judgement, metric, comparison)]),
                              INTEGER(comparison != NULL ? comparison->states[CELL_RIGHT] + wrong : 0),
                              INTEGER(wrong)));
    }
}

static void queue_bug(const struct run_entry *entry, const struct bug *bug)
{
    const struct finding *first = bug->findings;
    struct triage_item item = history_record_item(entry, TRIAGE_FAILURE, first->metric);
    bool is_guess = true;
    for (const struct finding *finding = first; finding < first + bug->count; finding++) {
        is_guess &= finding->evidence == EVIDENCE_CANDIDATES;
        if (finding->metric != NULL && finding->cell.window.start_ms != TIME_NONE) {
            item.since_ms = item.since_ms == TIME_NONE ? finding->cell.window.start_ms
                                                       : LESSER(item.since_ms, finding->cell.window.start_ms);
            item.until_ms =
                GREATER(item.until_ms, grid_end(&finding->metric->grid, finding->cell.window.start_ms));
        }
    }
    item.cause = first->cause;
    item.subject = first->check;
    item.detail = bug->cells == 0
                      ? first->detail
                      : arena_printf(entry->arena, "%s%lld cell%s; %s%s", is_guess ? "possibly, in " : "",
                                     (long long)bug->cells, text_plural(bug->cells),
                                     bug->count > 1 ? "in one, " : "", first->detail);
    triage_queue_enter(entry->history, &item, entry->run, entry->judgement->analysis->is_drill);
}

/* A continuous run queues only what no earlier pass has. */
static void queue_failures(struct run_entry *entry)
{
    const struct judgement *judgement = entry->judgement;
    const struct findings *findings = &judgement->findings;
    for (struct bug bug = {0}; bug_next(findings, &bug) && bug.findings->severity == SEVERITY_FAIL;) {
        if (!entry->is_continuous || reported_add_bug(entry, &bug)) {
            queue_bug(entry, &bug);
            entry->has_new_failure = true;
        }
    }
    for (size_t i = 0; i < judgement->results.count; i++) {
        const struct check_result *result = &judgement->results.items[i];
        if (result->outcome.verdict == VERDICT_FAIL &&
            findings_count(findings, result->name, SEVERITY_FAIL) == 0 &&
            (!entry->is_continuous || reported_add_check(entry, result->name))) {
            struct triage_item item = history_record_item(entry, TRIAGE_FAILURE, NULL);
            item.cause = item.subject = result->name;
            item.detail = result->outcome.summary;
            triage_queue_enter(entry->history, &item, entry->run, judgement->analysis->is_drill);
            entry->has_new_failure = true;
        }
    }
    if (entry->is_continuous && !entry->has_new_failure) {
        buffer_add_text(entry->notes,
                        "an earlier pass reported this failure, so on_fail does not run again\n");
    }
}

void history_record_run(struct judgement **out, struct history *history, const struct judgement *judgement,
                        int64_t now_ms, struct buffer *notes)
{
    struct arena arena = {0};
    struct run_entry entry = {history, judgement, &arena, .notes = notes,
                              .is_continuous =
                                  facts_text(judgement->analysis->facts, META_CONTINUES) != NULL};
    add_run(&entry, now_ms);
    catalog_put(history, judgement->analysis->contract);
    add_verdicts(&entry);
    past_runs_add_totals(&entry);
    if (judgement->overall.verdict == VERDICT_FAIL) {
        queue_failures(&entry);
    }
    position_advance(&entry);
    struct findings warnings = {0};
    struct check_outcome outcome = find_anomalies(&entry, &warnings);
    if (entry.is_continuous) {
        resume_offsets_store(&entry);
        reported_forget_others(&entry);
        passes_record(&entry);
    }
    *out = judgement_with_warnings(judgement, ANOMALY_CHECK, outcome, &warnings);
    findings_free(&warnings);
    arena_free(&arena);
}
