#include "workflow/redact.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "redact/judged_digest.h"
#include "redact/packet_copy.h"
#include "redact/query_rules.h"
#include "report/report.h"
#include "workflow/judged_packet.h"

static struct redact_result describe_copy(const struct analysis *analysis, const struct redactor *redactor,
                                          struct arena *arena)
{
    struct buffer fields = {0};
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        if (analysis->truths[i] != NULL) {
            query_rules_list_kept(&fields, redactor, analysis->truths[i]);
        }
    }
    redactor_list_figures(redactor, &fields);
    struct redact_result result = {analysis->findings.count, arena_text(arena, buffer_span(&fields)),
                                   facts_stream(analysis->facts, STREAM_ORIGINAL) != NULL,
                                   contract_has_query(analysis->contract)};
    buffer_free(&fields);
    return result;
}

static bool check_copy(struct workflow *workflow, const struct judged_digest *original, const char *draft,
                       const char **difference, struct error *error)
{
    struct judged_packet copy = {0};
    bool ok = judged_packet_open(&copy, workflow, draft, error);
    if (ok) {
        struct judged_digest digest = judged_digest_of(copy.judgement, NULL);
        *difference = judged_digest_compare(original, &digest, &workflow->arena);
        judged_digest_release(&digest);
        ok = *difference != NULL || report_store(copy.judgement, error);
    } else {
        *difference = arena_printf(&workflow->arena, "it cannot be judged: %s", error->message);
        ok = error->kind == ERROR_INPUT;
    }
    judged_packet_close(&copy);
    return ok;
}

/* Writes the copy and judges it. `difference` is set to NULL if it is judged as the original is. A judgement
 * may take all of --memory, so the original's is dropped first, and made again for another try. */
static bool try_copy(struct redact_result *result, struct workflow *workflow, struct judged_packet *original,
                     struct redactor *redactor, const char *draft, const char **difference,
                     struct error *error)
{
    if (!judged_packet_judge(original, workflow, error) ||
        !file_make_folder(file_folder(&workflow->arena, draft), error) ||
        !packet_copy_write(draft, original->judgement, redactor, error)) {
        return false;
    }
    struct judged_digest digest = judged_digest_of(original->judgement, redactor);
    *result = describe_copy(original->judgement->analysis, redactor, &workflow->arena);
    judgement_free(original->judgement);
    original->judgement = NULL;
    bool ok = check_copy(workflow, &digest, draft, difference, error);
    judged_digest_release(&digest);
    return ok;
}

static bool redact(struct redact_result *result, struct workflow *workflow, struct judged_packet *original,
                   const char *path, struct error *error)
{
    const char *draft = arena_printf(&workflow->arena, "%s.%d.tmp", path, (int)getpid());
    const char *difference = NULL;
    struct redactor redactor = {0};
    bool ok = true;
    /* Each mix of what may be kept is tried, the least telling first, until the findings are the same. */
    enum {
        DECLARED = 1,
        EXTRA_COLUMNS = 2,
        FILTERS = 4,
        ALL = 7
    };
    for (unsigned keeps = 0; ok && (keeps == 0 || difference != NULL) && keeps <= ALL; keeps++) {
        redactor_free(&redactor);
        ok = redactor_begin(&redactor, original->setup,
                            (keeps & DECLARED) != 0 ? REDACT_DECLARED : REDACT_UNUSED, false, error);
        redactor.keeps_extra_columns = (keeps & EXTRA_COLUMNS) != 0;
        if ((keeps & FILTERS) != 0) {
            redactor_keep_filters(&redactor);
        }
        ok = ok && try_copy(result, workflow, original, &redactor, draft, &difference, error) &&
             clock_check(error);
    }
    if (ok && difference != NULL) {
        ok = error_set(error, "%s is judged differently once it is redacted, so nothing was written: %s",
                       packet_path(original->packet), difference);
    }
    ok = ok &&
         (rename(draft, path) == 0 || error_environment(error, "cannot write %s: %s", path, strerror(errno)));
    (void)remove(draft);
    redactor_free(&redactor);
    return ok;
}

bool redact_run(struct redact_result *result, struct workflow *workflow, const char *path,
                const char *copy_path, struct error *error)
{
    struct judged_packet original = {0};
    clock_catch_signals();
    bool ok = (!file_exists(copy_path) ||
               error_set(error, "--out: %s exists already; name a new file", copy_path)) &&
              judged_packet_load(&original, workflow, path, DEFINITIONS_RECORDED, error) &&
              redact(result, workflow, &original, copy_path, error);
    judged_packet_close(&original);
    return ok;
}
