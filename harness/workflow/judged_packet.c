#include "workflow/judged_packet.h"

#include "base/text.h"

struct setup_request judged_packet_request(struct workflow *workflow, const struct packet *packet,
                                           enum definitions definitions)
{
    struct setup_request request = packet_setup_request(packet);
    request.resources = workflow_resources(workflow);
    if (definitions == DEFINITIONS_RECORDED) {
        return request;
    }
    request.overrides = workflow->overrides;
    request.encoding = workflow->encoding;
    if (workflow->contract_path != NULL) {
        request.sources[DOCUMENT_CONTRACT] = (struct document_source){.path = workflow->contract_path};
    }
    if (workflow->pipeline_path != NULL || definitions == DEFINITIONS_RECORDED_PIPELINE) {
        /* The scenario was written for the recorded pipeline. */
        request.sources[DOCUMENT_SCENARIO] = (struct document_source){0};
    }
    if (workflow->pipeline_path != NULL && definitions == DEFINITIONS_REPLACED) {
        request.sources[DOCUMENT_PIPELINE] = (struct document_source){.path = workflow->pipeline_path};
    }
    return request;
}

bool judged_packet_load(struct judged_packet *judged, struct workflow *workflow, const char *path,
                        enum definitions definitions, struct error *error)
{
    *judged = (struct judged_packet){0};
    if (!packet_open(&judged->packet, path, error)) {
        return false;
    }
    struct setup_request request = judged_packet_request(workflow, judged->packet, definitions);
    if (definitions == DEFINITIONS_NONE) {
        return true;
    }
    if (!setup_load(&judged->setup, &request, error)) {
        return false;
    }
    judged->setup->runs_queries =
        definitions == DEFINITIONS_REPLACED && (workflow->trusts_packet || workflow->contract_path != NULL);
    return true;
}

bool judged_packet_judge(struct judged_packet *judged, struct workflow *workflow, struct error *error)
{
    workflow_set_activity(workflow, "judging");
    bool ok = judgement_new(&judged->judgement, judged->packet, judged->setup, judged->ledger, error);
    judged->ledger = NULL;
    workflow_set_activity(workflow, NULL);
    return ok;
}

bool judged_packet_open(struct judged_packet *judged, struct workflow *workflow, const char *path,
                        struct error *error)
{
    return judged_packet_load(judged, workflow, path, DEFINITIONS_REPLACED, error) &&
           judged_packet_judge(judged, workflow, error);
}

void judged_packet_close(struct judged_packet *judged)
{
    judgement_free(judged->judgement);
    ledger_free(judged->ledger);
    setup_free(judged->setup);
    packet_close(judged->packet);
    *judged = (struct judged_packet){0};
}

bool judged_packet_keep_answers(const struct judged_packet *judged, struct error *error)
{
    struct truth *const *truths = judged->judgement->analysis->truths;
    struct packet_writer *writer = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < judged->setup->contract->metric_count; i++) {
        if (truths[i] != NULL && truths[i]->is_running) {
            writer =
                writer != NULL ? writer : packet_writer_reopen(packet_path(judged->packet), judged->setup);
            ok = truth_store(truths[i], writer, error);
        }
    }
    ok = ok && (writer == NULL || packet_writer_finish(writer, error));
    packet_writer_free(writer);
    return ok;
}

bool judged_packet_require_events(const struct packet *packet, struct error *error)
{
    return facts_text(packet_facts(packet), META_WITH_EVENTS) == NULL ||
           error_set(
               error,
               "%s holds no events, only a baseline; reconcile its wrong windows with their events first",
               packet_path(packet));
}

bool judged_packet_find_metric(const struct contract *contract, const char *flag, struct span name,
                               int *metric, struct error *error)
{
    *metric = contract_find_metric(contract, name);
    if (*metric >= 0) {
        return true;
    }
    struct buffer word = {0};
    buffer_add(&word, name);
    struct nearest nearest = {.word = buffer_text(&word)};
    for (size_t i = 0; i < contract->metric_count; i++) {
        nearest_offer(&nearest, contract->metrics[i].name);
    }
    error_write(error, ERROR_INPUT, "%s: the contract has no metric '%s'; did you mean '%s'?", flag,
                nearest.word, nearest.best);
    buffer_free(&word);
    return false;
}

bool judged_packet_choose_metric(const struct judged_packet *judged, const char *name, int *metric,
                                 struct error *error)
{
    *metric = -1;
    return name == NULL ||
           judged_packet_find_metric(judged->setup->contract, "--metric", span_of(name), metric, error);
}
