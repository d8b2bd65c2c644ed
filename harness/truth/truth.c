#include "truth/truth.h"

#include "base/digest.h"
#include "spec/result_layout.h"
#include "truth/non_finite.h"
#include "truth/truth_inside.h"

static const struct truth_source *const sources[] = {
    [TRUTH_CALM_RUN] = &source_calm_run, [TRUTH_SQL] = &source_sql, [TRUTH_COMMAND] = &source_command};

const char *truth_stream_name(struct truth_inside *inside, struct span number)
{
    return arena_printf(&inside->state.arena, STREAM_TRUTH "%s%s%.*s", inside->metric->name,
                        number.length > 0 ? ":" : "", SPAN_ARGS(number));
}

/* A command's text is not in the packet, so it is not in this. A redacted copy has neither the SQL nor the
 * events that its answers came from. */
struct span truth_describe_origin(struct truth_inside *inside, const struct setup *setup, bool is_redacted)
{
    const struct query *query = setup->contract->metrics[inside->request.metric].query;
    const struct node *inputs = node_find(setup->roots[DOCUMENT_CONTRACT], "inputs");
    struct buffer text = {0};
    char sha256[DIGEST_TEXT_SIZE];
    pack_span(&text, span_of(is_redacted ? NULL : inside->request.snapshot_sha256));
    pack_unsigned(&text, query->truth);
    pack_span(&text, span_of(query->sql));
    pack_span(&text, span_of(query->truth == TRUTH_SQL ? query->time : NULL));
    node_write(&text, inputs != NULL ? inputs : node_find(setup->roots[DOCUMENT_CONTRACT], "events"));
    digest_of(buffer_span(&text), sha256);
    buffer_free(&text);
    return arena_span(&inside->state.arena, span_of(sha256));
}

/* A hash of rows would confirm a guess at them, so a redacted copy knows such a question by its turn. */
static const char *name_question(struct truth_inside *inside, const struct question *question,
                                 bool is_redacted)
{
    char sha256[DIGEST_TEXT_SIZE];
    inside->packed.length = 0;
    pack_unsigned(&inside->packed, question->kind);
    event_changes_pack(&inside->packed, &question->changes);
    if (is_redacted && question->kind == QUESTION_TIMES) {
        pack_signed(&inside->packed, inside->times_asked);
    } else {
        buffer_add(&inside->packed, question->rows);
    }
    digest_of(buffer_span(&inside->packed), sha256);
    return arena_printf(&inside->state.arena, NOTE_QUESTION "%s", sha256);
}

void truth_set_note(struct truth *truth, const char *name, struct span note)
{
    attachments_put(&truth->inside->notes, name, note);
}

struct span truth_note(const struct truth *truth, const char *name)
{
    return attachments_get(&truth->inside->notes, name);
}

static bool take_note(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct truth *truth = context;
    truth_set_note(truth, arena_text(&truth->inside->state.arena, record->key), record->value);
    return true;
}

static void note_columns(struct truth *truth)
{
    struct truth_inside *inside = truth->inside;
    inside->packed.length = 0;
    pack_unsigned(&inside->packed, inside->state.inputs_read);
    for (size_t i = 0; i < inside->state.leaves.count; i++) {
        const struct leaf *leaf = &inside->state.leaves.items[i];
        pack_span(&inside->packed, span_of(leaf->path));
        pack_unsigned(&inside->packed, leaf->type);
        pack_unsigned(&inside->packed, (uint64_t)leaf->float_digits);
        pack_unsigned(&inside->packed, leaf->time_part);
    }
    truth_set_note(truth, NOTE_COLUMNS, buffer_span(&inside->packed));
}

static bool recall_columns(struct truth *truth, struct error *error)
{
    struct source_state *state = &truth->inside->state;
    struct unpacker in = unpacker_of(truth_note(truth, NOTE_COLUMNS));
    state->inputs_read &= (uint32_t)unpack_unsigned(&in);
    while (unpacker_more(&in)) {
        const char *path = arena_text(&state->arena, unpack_span(&in));
        uint64_t type = unpack_unsigned(&in);
        uint64_t digits = unpack_unsigned(&in);
        uint64_t part = unpack_unsigned(&in);
        in.failed |= type > FIELD_ANY || digits > DECIMAL_DIGITS_MAX || part > TIME_PART_CLOCK;
        LIST_PUSH(state->leaves,
                  (struct leaf){path, (enum field_type)type, (int)digits, (enum time_part)part});
    }
    return !in.failed || packet_refuse_record(truth->inside->request.packet, error);
}

/* DuckDB is quick, and is asked often. Answers of the other sources are dear, so none is thrown away. */
static bool run(struct truth_inside *inside, const struct question *question, const char *name, bool keeps,
                struct held_answer **out, struct error *error)
{
    for (size_t i = 0; i < inside->answers.count; i++) {
        *out = &inside->answers.items[i];
        if (span_is((*out)->question, name)) {
            (*out)->is_kept |= keeps;
            return true;
        }
    }
    struct held_answer *last =
        inside->answers.count > 0 ? &inside->answers.items[inside->answers.count - 1] : NULL;
    if (last != NULL && !last->is_kept && inside->source == &source_sql) {
        buffer_free(&last->records.packed);
        inside->answers.count--;
    }
    struct held_answer answer = {span_of(name), .is_kept = keeps};
    struct non_finite_quoter quoter = {record_list_sink(&answer.records)};
    bool ok = inside->source->answer(
        &inside->state, question, inside->source == &source_calm_run ? quoter.sink : non_finite_sink(&quoter),
        error);
    buffer_free(&quoter.text);
    if (!ok) {
        buffer_free(&answer.records.packed);
        return false;
    }
    LIST_PUSH(inside->answers, answer);
    *out = &inside->answers.items[inside->answers.count - 1];
    return true;
}

static enum read_result ask(struct truth *truth, const struct question *question, bool keeps,
                            struct row_table *rows, struct error *error)
{
    struct truth_inside *inside = truth->inside;
    inside->times_asked += question->kind == QUESTION_TIMES;
    const char *name = name_question(inside, question, truth_note(truth, NOTE_REDACTED).data != NULL);
    struct span number = truth_note(truth, name);
    struct held_answer *answer = NULL;
    *rows = (struct row_table){&truth->columns};
    if (!truth->is_running && number.data == NULL) {
        return READ_END;
    }
    if (truth->is_running && !run(inside, question, name, keeps, &answer, error)) {
        return READ_FAILED;
    }
    if (!truth->is_running) {
        attachments_put(&inside->recalled, name_question(inside, question, true), number);
    }
    struct row_fold *fold = row_fold_new(rows, &inside->fold);
    bool ok = answer != NULL ? record_list_read(&answer->records, row_fold_sink(fold), error)
                             : packet_read(inside->request.packet, truth_stream_name(inside, number),
                                           row_fold_sink(fold), error);
    return row_fold_finish(fold, ok, error) ||
                   query_locate(inside->metric->query, inside->metric->name, 0, error)
               ? READ_OK
               : READ_FAILED;
}

enum read_result truth_ask(struct truth *truth, const struct question *question, bool keeps,
                           struct row_table *rows, struct error *error)
{
    enum read_result result = ask(truth, question, keeps, rows, error);
    if (result == READ_OK) {
        return result;
    }
    row_table_release(rows);
    return result == READ_FAILED && error->kind == ERROR_INTERRUPTED ? READ_FAILED : READ_END;
}

static bool can_run(const struct truth_inside *inside)
{
    const struct setup *setup = inside->request.setup;
    const struct query *query = inside->metric->query;
    return query->truth == TRUTH_CALM_RUN
               ? setup->calm_runner.run != NULL
               : setup->runs_queries && !commands_is_reference(span_of(query->command));
}

static bool start_source(struct truth *truth, struct error *error)
{
    struct truth_inside *inside = truth->inside;
    const struct query *query = inside->metric->query;
    const struct question all = {0};
    struct held_answer *answer = NULL;
    if (!can_run(inside)) {
        return error_set(
            error, "%s holds no expected rows of %s for these events and this contract. %s",
            packet_path(inside->request.packet), inside->metric->name,
            query->truth == TRUTH_CALM_RUN ? "Only `run`, `reconcile` and `replay` make a calm run"
            : query->truth == TRUTH_COMMAND
                ? "To run its command, name the contract's file with --contract"
                : "A query is code: to run it, pass --trust, or name a contract of your own with --contract");
    }
    truth->is_running = true;
    if ((inside->source->open != NULL && !inside->source->open(&inside->state, error)) ||
        !run(inside, &all, name_question(inside, &all, false), true, &answer, error) ||
        (query->truth != TRUTH_SQL &&
         !source_infer_leaves(&inside->state, (struct record_source){record_list_read, &answer->records},
                              inside->fold.layout, inside->fold.engine, error))) {
        return false;
    }
    note_columns(truth);
    return true;
}

static bool check_keys(const struct truth *truth, struct error *error)
{
    const struct columns *columns = &truth->columns;
    /* What a calm run repeats, it repeats by design, and the two runs are compared as they are. */
    for (uint32_t key = 0;
         columns->is_keyed && columns->query.truth != TRUTH_CALM_RUN && key < truth->expected.firsts.count;
         key++) {
        if (row_table_count(&truth->expected, key) > 1) {
            struct buffer row = {0};
            columns_write_row(&row, columns, interner_key(&columns->keys, key),
                              row_table_first(&truth->expected, key)->values);
            error_write(
                error, ERROR_INPUT,
                "`key` does not identify a row: %lld rows have the key of %.*s. Add columns to it, give the "
                "input a `dedup`, or leave `key` out to compare rows as a multiset",
                (long long)row_table_count(&truth->expected, key), SPAN_SHORT(span_trim(buffer_span(&row))));
            buffer_free(&row);
            return query_locate(&columns->query, columns->metric.name, 0, error);
        }
    }
    return true;
}

static bool load(struct truth *truth, struct error *error)
{
    struct truth_inside *inside = truth->inside;
    const struct truth_request *request = &inside->request;
    if (request->packet != NULL && !packet_read(request->packet, truth_stream_name(inside, span_of("")),
                                                (struct record_sink){take_note, truth}, error)) {
        return false;
    }
    /* On pseudonyms the query would give other rows than the pseudonyms of the right ones. */
    bool is_redacted = truth_note(truth, NOTE_REDACTED).data != NULL;
    struct span origin = truth_describe_origin(inside, request->setup, is_redacted);
    bool is_stored = span_equal(truth_note(truth, NOTE_OF), origin) && (is_redacted || !can_run(inside));
    if (is_redacted && !is_stored) {
        return error_set(error, "%s is redacted, so %s can be judged only by the contract that it holds",
                         packet_path(request->packet), inside->metric->name);
    }
    if (!is_stored) {
        attachments_free(&inside->notes);
        inside->notes = (struct attachments){0};
        truth_set_note(truth, NOTE_OF, origin);
    }
    if (!(is_stored ? recall_columns(truth, error) : start_source(truth, error)) ||
        !columns_resolve(&truth->columns, inside->metric, &inside->state.leaves, &inside->state.arena,
                         error)) {
        return false;
    }
    truth->inputs_read = inside->state.inputs_read;
    enum read_result result = ask(truth, &(struct question){0}, true, &truth->expected, error);
    return result == READ_OK ? check_keys(truth, error)
                             : result == READ_END && packet_refuse_record(request->packet, error);
}

static struct source_state state_of(const struct setup *setup, size_t metric, const struct arrivals *arrivals)
{
    return (struct source_state){setup, metric, arrivals, (1U << setup->contract->input_count) - 1};
}

static void release_state(struct source_state *state, const struct truth_source *source)
{
    if (state->own != NULL) {
        source->close(state);
    }
    free(state->leaves.items);
}

bool truth_open(struct truth **out, const struct truth_request *request, struct error *error)
{
    const struct setup *setup = request->setup;
    const struct metric *metric = &setup->contract->metrics[request->metric];
    struct truth *truth = memory_new(1, sizeof *truth);
    struct truth_inside *inside = truth->inside = memory_new(1, sizeof *inside);
    *inside = (struct truth_inside){*request, metric, sources[metric->query->truth],
                                    state_of(setup, request->metric, request->arrivals)};
    bool is_pipeline = metric->query->truth == TRUTH_CALM_RUN && setup->pipeline != NULL;
    const struct layout *layouts = is_pipeline ? setup->pipeline->results
                                               : layouts_new(&inside->state.arena, setup->contract,
                                                             (struct layout){.mode = MODE_APPEND});
    inside->fold = (struct row_fold_request){setup->contract, &layouts[request->metric],
                                             is_pipeline ? setup->pipeline->engine : &engines[0]};
    truth->layout = inside->fold.layout;
    truth->questions_max = metric->query->skips_search ? 0 : inside->source->questions_max;
    if (!load(truth, error)) {
        truth_free(truth);
        return false;
    }
    *out = truth;
    return true;
}

void truth_free(struct truth *truth)
{
    if (truth == NULL) {
        return;
    }
    struct truth_inside *inside = truth->inside;
    release_state(&inside->state, inside->source);
    for (size_t i = 0; i < inside->answers.count; i++) {
        buffer_free(&inside->answers.items[i].records.packed);
    }
    row_table_release(&truth->expected);
    columns_release(&truth->columns);
    free(inside->answers.items);
    attachments_free(&inside->notes);
    attachments_free(&inside->recalled);
    buffer_free(&inside->packed);
    arena_free(&inside->state.arena);
    free(inside);
    free(truth);
}

bool truth_check_layout(const struct metric *resolved, const struct layout *layout, struct error *error)
{
    for (size_t i = 0; i < layout->column_count; i++) {
        bool is_known = false;
        for (size_t j = 0; j < resolved->input->field_count; j++) {
            const struct field *field = &resolved->input->fields[j];
            is_known |= span_is_folded(span_of(layout->columns[i].name), field->path);
            if (is_known && layout->columns[i].states_format && field->type != FIELD_TIMESTAMP &&
                resolved->query->truth == TRUTH_SQL) {
                return node_error(layout->columns[i].node, error,
                                  "%s is not a timestamp or a date, so it takes no format or zone",
                                  field->path);
            }
            if (is_known) {
                break;
            }
        }
        if (!is_known) {
            return node_error(layout->columns[i].node, error, "%s has no column %s", resolved->name,
                              layout->columns[i].name);
        }
    }
    return true;
}

bool truth_check_queries(struct setup *setup, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < setup->contract->metric_count; i++) {
        const struct metric *metric = &setup->contract->metrics[i];
        if (metric->query == NULL || metric->query->truth != TRUTH_SQL) {
            continue;
        }
        struct source_state state = state_of(setup, i, NULL);
        struct columns *columns = arena_new(&setup->arena, 1, sizeof *columns);
        ok = source_sql.open(&state, error);
        for (size_t j = 0; j < state.leaves.count; j++) {
            state.leaves.items[j].path = arena_text(&setup->arena, span_of(state.leaves.items[j].path));
        }
        ok = ok && columns_resolve(columns, metric, &state.leaves, &setup->arena, error) &&
             (setup->pipeline == NULL ||
              (truth_check_layout(&columns->metric, &setup->pipeline->results[i], error) &&
               truth_check_layout(&columns->metric, &setup->pipeline->baselines[i], error)));
        metric->query->columns = ok ? &columns->input : NULL;
        release_state(&state, &source_sql);
        arena_free(&state.arena);
    }
    return ok;
}
