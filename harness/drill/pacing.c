#include "drill/pacing.h"

#include <inttypes.h>

#include "base/clock.h"

enum {
    POLL_MS = 2,
    SLOW_POLL_MS = 20,
    QUICK_POLLING_MS = 500,
    FLUSH_TIMEOUT_MS = 30000,
    BLOCKED_AFTER_MS = 2000,
    WAITING_SENDS_MAX = 200000
};

/* Kafka's clients commit every 5 s unless they are told otherwise. */
enum {
    FIRST_COMMIT_MS = 6000
};

/* Time for an engine whose offsets come late to read what was sent, where only the exact timing of a fault
 * depends on it. */
enum {
    BRIEF_SYNC_MS = 700
};

/* The embedded cluster drops whole batches, of up to 1 MB, and a pipeline may read again what it has read. */
enum {
    EMBEDDED_UNREAD_BYTES = EMBEDDED_PARTITION_BYTES - (2 << 20)
};

bool pacing_wait_until(struct drill_state *drill, int64_t until_ms, struct error *error)
{
    for (int64_t left_ms = until_ms - clock_steady_ms(); left_ms > 0 && !drill->halted;
         left_ms = until_ms - clock_steady_ms()) {
        /* Delivery reports do not end the consumer's wait, and their delay is measured. */
        if (!drill_state_serve(drill, LESSER(left_ms, POLL_MS), error)) {
            return false;
        }
    }
    return true;
}

bool pacing_flush(struct drill_state *drill, struct error *error)
{
    for (int64_t deadline_ms = clock_steady_ms() + GREATER(FLUSH_TIMEOUT_MS, admin_timeout_ms(drill->admin));
         !producer_wait(drill->producer, SLOW_POLL_MS);) {
        if (!drill_state_serve(drill, 0, error)) {
            return false;
        }
        if (clock_steady_ms() > deadline_ms) {
            return producer_flush(drill->producer, 0, error);
        }
    }
    return true;
}

static int64_t quiet_ms(const struct drill_state *drill)
{
    return clock_steady_ms() - drill->active_ms;
}

/* Serves the drill for a moment, and reads the group's offsets anew. */
static bool poll_pipeline(struct drill_state *drill, int64_t began_ms, struct error *error)
{
    int64_t now_ms = clock_steady_ms();
    return pacing_wait_until(drill, now_ms + (now_ms - began_ms < QUICK_POLLING_MS ? POLL_MS : SLOW_POLL_MS),
                             error) &&
           drill_state_read_committed(drill, error);
}

/* Whether the group's offsets are, or may yet turn out to be, the way to tell the pipeline's progress. */
static bool expects_offsets(struct drill_state *drill, int64_t began_ms)
{
    if (!drill_state_follows_offsets(drill)) {
        return false;
    }
    if (drill->shows_offsets || drill->pipeline->is_reference) {
        return true;
    }
    int64_t timeout_ms = GREATER(drill->pipeline->engine->first_commit_ms, FIRST_COMMIT_MS);
    if (!drill->gave_up_on_offsets &&
        clock_steady_ms() - began_ms > GREATER(drill->pipeline->settle_ms, timeout_ms)) {
        drill->gave_up_on_offsets = true;
        drill_state_note(
            drill, "the pipeline showed no offsets in its consumer group, so the drill was paced by its "
                   "silence; commit to $PARITYDRILL_GROUP, or set drain.offsets: false");
    }
    return !drill->gave_up_on_offsets;
}

/* The first partition whose committed offset is more than `slack` short of our last send, or -1. */
static int32_t find_lagging(const struct drill_state *drill, int64_t slack)
{
    for (size_t i = 0; i < drill->input_partition_count; i++) {
        if (drill->input_partitions[i].sent_end > 0 &&
            drill->committed[i].offset < drill->input_partitions[i].sent_end - slack) {
            return (int32_t)i;
        }
    }
    return -1;
}

static bool has_taken_all(struct drill_state *drill, int64_t began_ms)
{
    if (!expects_offsets(drill, began_ms)) {
        return quiet_ms(drill) >= drill->pipeline->settle_ms;
    }
    if (find_lagging(drill, 0) < 0) {
        drill->jobs[0].commits_exactly = true;
        return true;
    }
    /* Some pipelines commit the offset that they read last, and so stay one short for ever. */
    return !drill->jobs[0].commits_exactly && find_lagging(drill, 1) < 0 &&
           quiet_ms(drill) >= drill->pipeline->settle_ms;
}

static bool is_overdue(const struct drill_state *drill, int64_t began_ms)
{
    return clock_steady_ms() - began_ms > drill->pipeline->drain_timeout_ms;
}

static void give_up(struct drill_state *drill, const char *state)
{
    drill_state_halt(drill, META_UNDRAINED,
                     arena_printf(&drill->arena, "after %s (drain.timeout) %s",
                                  calendar_duration_text(&drill->arena, drill->pipeline->drain_timeout_ms),
                                  state));
}

static void give_up_on_input(struct drill_state *drill)
{
    int32_t partition = find_lagging(drill, 0);
    if (!drill->shows_offsets || partition < 0) {
        give_up(drill, "the pipeline had shown no sign of having taken its input");
        return;
    }
    give_up(drill,
            arena_printf(&drill->arena,
                         "the pipeline had committed only offset %" PRId64 " of %" PRId64 " on partition %s",
                         GREATER(drill->committed[partition].offset, 0),
                         drill->input_partitions[partition].sent_end,
                         partition_index_text(&drill->partitions, (size_t)partition, &drill->arena)));
}

/* A user who may drill a pipeline need not be allowed to read its own topics. */
static bool do_without_repartition_topics(struct drill_state *drill, struct pipeline_job *job,
                                          struct error *error)
{
    if (error->kind == ERROR_INTERRUPTED) {
        return false;
    }
    drill_state_note(
        drill,
        arena_printf(&drill->arena, "the drill did not wait for any repartition topic: %s", error->message));
    repartition_topics_free(job->repartitions);
    job->repartitions = NULL;
    return true;
}

bool pacing_keep_own_topics(struct drill_state *drill, struct pipeline_job *job, struct error *error)
{
    if (job->cannot_keep_topics || drill->pipeline->is_reference || job->topics->pipeline_is_attached ||
        topics_keep_derived(job->topics, drill->cluster, job->admin, error)) {
        return true;
    }
    job->cannot_keep_topics = true;
    drill_state_note(drill, arena_printf(&drill->arena,
                                         "the broker may expire the pipeline's changelogs by their event "
                                         "times, and a restart would then lose state: %s",
                                         error->message));
    return error->kind != ERROR_INTERRUPTED;
}

static bool find_repartition_topics(struct drill_state *drill, struct pipeline_job *job, struct error *error)
{
    job->looked_for_repartitions = true;
    if (!repartition_topics_new(&job->repartitions, job->topics, cluster_settings(drill->cluster), job->admin,
                                error)) {
        return do_without_repartition_topics(drill, job, error);
    }
    struct text_list names = repartition_topics_names(job->repartitions);
    if (names.count > 0 && drill->pipeline->scope == SCOPE_PARTITION) {
        drill_state_note(
            drill, arena_printf(&drill->arena,
                                "the pipeline re-keys through %s, where any input partition can move its "
                                "watermark; if its windows come after that, set watermark.scope: max",
                                names.items[0]));
    }
    return true;
}

/* Waits until the job has taken what these topics hold now. `has_failed` is set if it is they that fail. */
static bool await_topics(struct drill_state *drill, struct pipeline_job *job,
                         struct repartition_topics *topics, int64_t began_ms, bool *has_failed,
                         struct error *error)
{
    int64_t marked_ms = clock_steady_ms();
    bool is_input = topics == job->input;
    *has_failed = !repartition_topics_mark(topics, error);
    while (!*has_failed && !drill->halted) {
        const struct position *lagging = NULL;
        /* Only a silence shows that a job commits the offset that it read last. */
        bool may_be_short = !job->commits_exactly &&
                            (!is_input || (repartition_topics_have_commits(topics) &&
                                           clock_steady_ms() - marked_ms >= drill->pipeline->settle_ms));
        *has_failed = !repartition_topics_find_lagging(topics, may_be_short, &lagging, error);
        if (*has_failed || lagging == NULL) {
            job->commits_exactly |= is_input && !may_be_short && repartition_topics_have_commits(topics);
            break;
        }
        drill->active_ms = clock_steady_ms();
        if (is_overdue(drill, began_ms)) {
            give_up(
                drill,
                is_input
                    ? arena_printf(&drill->arena, "the group %s had not taken all of %s, partition %" PRId32,
                                   job->topics->group, lagging->topic, lagging->partition)
                    : arena_printf(&drill->arena,
                                   "the pipeline had not taken all of its own topic %s, partition %" PRId32,
                                   lagging->topic, lagging->partition));
        } else if (!poll_pipeline(drill, began_ms, error)) {
            return false;
        }
    }
    return !*has_failed;
}

/* Each round takes the records one repartition topic further. Counting the rounds ends the wait even where
 * other traffic keeps the repartition topics filled. */
static bool await_repartition_topics(struct drill_state *drill, struct pipeline_job *job, int64_t began_ms,
                                     struct error *error)
{
    bool has_begun = job->input != NULL ? repartition_topics_have_commits(job->input) : drill->shows_offsets;
    if (drill->halted || !has_begun || drill->pipeline->is_reference) {
        return true;
    }
    /* A job that has committed has surely made its topics, which one that is only ready may not have. */
    bool ok = job->looked_for_repartitions ||
              (pacing_keep_own_topics(drill, job, error) && find_repartition_topics(drill, job, error));
    for (size_t round = 0;
         ok && job->repartitions != NULL && round < repartition_topics_names(job->repartitions).count;
         round++) {
        bool has_failed = false;
        ok = await_topics(drill, job, job->repartitions, began_ms, &has_failed, error) ||
             (has_failed && do_without_repartition_topics(drill, job, error));
    }
    return ok;
}

static bool await_jobs(struct drill_state *drill, int64_t began_ms, struct error *error)
{
    bool ok = true;
    for (struct pipeline_job *job = drill->jobs; ok && job <= drill->jobs + drill->topics.chain_count;
         job++) {
        bool has_failed = false;
        ok = (job->input == NULL || await_topics(drill, job, job->input, began_ms, &has_failed, error)) &&
             await_repartition_topics(drill, job, began_ms, error);
    }
    return ok;
}

/* A pipeline that falls silent under a fault which may have stopped it is not waited for until the heal. */
static bool is_blocked(struct drill_state *drill)
{
    if (drill->blockage == BLOCKAGE_POSSIBLE &&
        quiet_ms(drill) > drill->pipeline->settle_ms + BLOCKED_AFTER_MS) {
        drill->blockage = BLOCKAGE_CERTAIN;
    }
    return drill->blockage == BLOCKAGE_CERTAIN;
}

static bool await_input(struct drill_state *drill, struct error *error)
{
    if (drill->halted || drill->sent == drill->sent_when_synced) {
        return true;
    }
    if (!pacing_flush(drill, error)) {
        return false;
    }
    int64_t began_ms = clock_steady_ms();
    drill->active_ms = began_ms;
    while (!drill->halted && (drill->blockage == BLOCKAGE_CERTAIN || !has_taken_all(drill, began_ms))) {
        if (is_blocked(drill)) {
            return true;
        }
        if (is_overdue(drill, began_ms)) {
            give_up_on_input(drill);
        } else if (!poll_pipeline(drill, began_ms, error)) {
            return false;
        }
    }
    drill->sent_when_synced = drill->sent;
    return drill->blockage != BLOCKAGE_NONE || await_jobs(drill, began_ms, error);
}

bool pacing_sync(struct drill_state *drill, struct error *error)
{
    const struct pipeline *pipeline = drill->pipeline;
    /* A watermark that waits for the slowest partition makes no event late, however far ahead we get. */
    if (!pipeline->engine->commits_late || !pipeline_waits_for_slowest(pipeline)) {
        return await_input(drill, error);
    }
    if (drill->sent == drill->sent_when_paused) {
        return true;
    }
    drill->sent_when_paused = drill->sent;
    return pacing_flush(drill, error) && pacing_wait_until(drill, clock_steady_ms() + BRIEF_SYNC_MS, error);
}

bool pacing_is_synced(const struct drill_state *drill)
{
    return drill->sent == drill->sent_when_synced || drill->sent == drill->sent_when_paused;
}

bool pacing_has_committed_all(const struct drill_state *drill)
{
    return drill->shows_offsets && producer_wait(drill->producer, 0) && find_lagging(drill, 0) < 0;
}

/* Other producers need never fall silent, so the drill waits only for what they have written by now. */
static bool cut_input(struct drill_state *drill, struct error *error)
{
    if (!drill_state_catch_up(drill, error)) {
        return false;
    }
    recorder_cut_input(drill->recorder);
    for (size_t i = 0; i < drill->input_partition_count; i++) {
        int64_t end = recorder_others(drill->recorder, i).end_offset;
        if (end > drill->input_partitions[i].sent_end) {
            drill->input_partitions[i].sent_end = end;
            drill->sent_when_synced = -1;
        }
    }
    return true;
}

bool pacing_drain(struct drill_state *drill, struct error *error)
{
    if (!cut_input(drill, error) || !await_input(drill, error)) {
        return false;
    }
    bool open = false;
    for (int64_t began_ms = clock_steady_ms(); !drill->halted;) {
        if (other_producers_are_active(drill)) {
            return pacing_wait_until(drill, clock_steady_ms() + drill->pipeline->settle_ms, error);
        }
        if (quiet_ms(drill) >= drill->pipeline->settle_ms) {
            /* Silence counts only if it is not our own reading that is behind. */
            if (!recorder_finds_transaction(drill->recorder, &open, error) ||
                !drill_state_catch_up(drill, error)) {
                return false;
            }
            if (!open && quiet_ms(drill) >= drill->pipeline->settle_ms) {
                return true;
            }
        }
        if (is_overdue(drill, began_ms)) {
            give_up(drill, open ? "the pipeline still had a transaction open on a topic of its results"
                                : "the pipeline had not been silent for drain.settle");
        } else if (!pacing_wait_until(drill, clock_steady_ms() + SLOW_POLL_MS, error)) {
            return false;
        }
    }
    return true;
}

/* The embedded cluster keeps only a partition's newest bytes, so neither reader may fall far behind. */
static bool may_overwrite(struct drill_state *drill, size_t partition)
{
    int64_t slowest =
        LESSER(recorder_input_next(drill->recorder, partition), drill->committed[partition].offset);
    struct unread_bytes *unread = &drill->input_partitions[partition].unread;
    return unread_bytes_from(unread, slowest) > EMBEDDED_UNREAD_BYTES;
}

static bool hold_back(struct drill_state *drill, size_t partition, struct error *error)
{
    drill->active_ms = clock_steady_ms();
    for (int64_t began_ms = clock_steady_ms(); !drill->halted && may_overwrite(drill, partition);) {
        if (is_blocked(drill)) {
            return error_set(error,
                             "the embedded cluster keeps only %d MiB of a partition, and more would pile up "
                             "while a fault holds the pipeline back; use --cluster local, or a shorter `for`",
                             EMBEDDED_PARTITION_BYTES >> 20);
        }
        if (!expects_offsets(drill, began_ms)) {
            return error_set(
                error,
                "the embedded cluster keeps only %d MiB of a partition, and the pipeline commits no offsets "
                "to tell how far it has read; use --cluster local, or fewer traffic.events",
                EMBEDDED_PARTITION_BYTES >> 20);
        }
        if (is_overdue(drill, began_ms)) {
            give_up_on_input(drill);
        } else if (!poll_pipeline(drill, began_ms, error)) {
            return false;
        }
    }
    return true;
}

bool pacing_make_room(struct drill_state *drill, const struct record *record, struct error *error)
{
    if (send_order_count_waiting(recorder_send_order(drill->recorder)) >= WAITING_SENDS_MAX &&
        !(pacing_flush(drill, error) && drill_state_catch_up(drill, error))) {
        return false;
    }
    if (cluster_kind(drill->cluster) != CLUSTER_EMBEDDED) {
        return true;
    }
    size_t partition = drill_state_partition_of(drill, record);
    bool ok = !may_overwrite(drill, partition) || hold_back(drill, partition, error);
    unread_bytes_add(&drill->input_partitions[partition].unread, record);
    return ok;
}
