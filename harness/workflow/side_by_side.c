#include "workflow/side_by_side.h"

#include "base/file.h"

enum {
    COPIES = 2
};

struct copies {
    const struct side_by_side_trial *trial;
    struct workflow workflow;
    const char *folder;
    size_t alike;
};

static bool discard_output(void *context, struct span output, struct span errors, struct error *error)
{
    (void)context;
    (void)output;
    (void)errors;
    (void)error;
    return true;
}

static void run_copy(void *context, size_t index, struct task_result *result, struct buffer *data)
{
    (void)data;
    struct copies *copies = context;
    const char *path = arena_printf(&copies->workflow.arena, "%s/%zu.db", copies->folder, index);
    copies->trial->drill(copies->trial->context, &copies->workflow, path, result);
}

static void finish_copy(void *context, size_t index, const struct task_result *result, struct span data)
{
    (void)index;
    (void)data;
    struct copies *copies = context;
    const struct task_result *alone = copies->trial->alone;
    copies->alike += result->status == alone->status &&
                     (alone->status == RUN_PASSED || strcmp(result->summary, alone->summary) == 0);
}

const char *side_by_side_find_obstacle(const struct side_by_side_trial *trial)
{
    if (!trial->alone->observed.used_group) {
        return "the pipeline committed no offsets to $PARITYDRILL_GROUP";
    }
    if (!trial->alone->observed.used_state_folder) {
        return "the pipeline kept nothing in $PARITYDRILL_STATE_DIR, so its state may be in a fixed place";
    }
    struct copies copies = {trial, *trial->workflow};
    struct workflow *workflow = &copies.workflow;
    workflow->arena = (struct arena){0};
    workflow->observer.forked_output = discard_output;
    workflow->history = NULL;
    workflow->temporary_cluster = NULL;
    struct error error;
    if (file_make_scratch(&copies.folder, &workflow->arena, &error)) {
        fork_pool_run(
            &(struct tasks){workflow, COPIES, COPIES, &copies, .run = run_copy, .finish = finish_copy});
        file_remove_tree(copies.folder);
    }
    arena_free(&workflow->arena);
    return copies.alike == COPIES ? NULL
                                  : "two drills at once did not end as one did alone, as when a job has a "
                                    "fixed port, lock or transactional ID";
}
