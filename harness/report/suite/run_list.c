#include "report/suite/run_list.h"

#include "report/report.h"
#include "report/run_summary.h"
#include "report/text/escape.h"

const char *const run_verdict_names[] = {"fail", "error", "inconclusive", "pass"};

void run_outline_pack(struct buffer *out, const struct judgement *judgement)
{
    static const enum run_verdict verdicts[] = {[VERDICT_FAIL] = RUN_VERDICT_FAIL,
                                                [VERDICT_INCONCLUSIVE] = RUN_VERDICT_INCONCLUSIVE,
                                                [VERDICT_PASS] = RUN_VERDICT_PASS};
    struct arena scratch = {0};
    struct run_summary summary = run_summary_of(&scratch, judgement);
    struct buffer gauges = {0};

    prometheus_pack_gauges(&gauges, judgement);
    pack_unsigned(out, verdicts[judgement->overall.verdict]);
    pack_span(out, span_of(facts_text(judgement->analysis->facts, META_SEED)));
    pack_span(out, span_of(summary.headline));
    pack_span(out, span_of(summary.owner));
    pack_span(out, span_of(summary.cause));
    pack_span(out, buffer_span(&gauges));
    struct buffer details = {0};
    if (judgement->overall.verdict != VERDICT_PASS) {
        report_terminal(&details, judgement, false);
    }
    pack_span(out, (struct span){details.data, details.length});
    buffer_free(&details);
    buffer_free(&gauges);
    arena_free(&scratch);
}

static bool unpack_outline(struct run_outline *run, struct span packed, struct arena *arena)
{
    struct unpacker in = unpacker_of(packed);
    run->verdict = (enum run_verdict)unpack_unsigned(&in);
    run->seed = arena_span(arena, unpack_span(&in)).data;
    run->headline = arena_span(arena, unpack_span(&in)).data;
    run->owner = arena_span(arena, unpack_span(&in)).data;
    run->cause = arena_span(arena, unpack_span(&in)).data;
    run->gauges = arena_span(arena, unpack_span(&in));
    run->details = arena_span(arena, unpack_span(&in)).data;
    return !in.failed;
}

static bool is_taken(const struct run_list *list, const char *name)
{
    for (size_t i = 0; i < list->runs.count; i++) {
        if (strcmp(list->runs.items[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

void run_list_add(struct run_list *list, const char *name, const char *folder, struct span outline,
                  const char *summary, int64_t elapsed_ms)
{
    struct arena *arena = &list->arena;
    struct run_outline run = {0};
    if (!unpack_outline(&run, outline, arena)) {
        run = (struct run_outline){
            .verdict = RUN_VERDICT_ERROR,
            .cause = arena_text(arena, span_of(summary != NULL ? summary : "it wrote no report"))};
    } else if (folder != NULL) {
        const char *slash = strrchr(folder, '/');
        run.folder = arena_text(arena, span_of(slash != NULL ? slash + 1 : folder));
    }
    run.summary = arena_span(arena, span_of(summary)).data;
    run.elapsed_ms = elapsed_ms;
    struct buffer plain = {0};
    escape_plain(&plain, span_of(name), NAME_BYTES_SHOWN);
    run.name = arena_text(arena, buffer_span(&plain));
    for (int number = 2; is_taken(list, run.name); number++) {
        run.name = arena_printf(arena, "%s-%d", buffer_text(&plain), number);
    }
    LIST_PUSH(list->runs, run);
    buffer_free(&plain);
}

void run_list_skip(struct run_list *list, const char *name, const char *reason)
{
    LIST_PUSH(list->skipped, (struct skipped_run){arena_text(&list->arena, span_of(name)),
                                                  arena_text(&list->arena, span_of(reason))});
}

void run_list_release(struct run_list *list)
{
    free(list->skipped.items);
    free(list->runs.items);
    arena_free(&list->arena);
}
