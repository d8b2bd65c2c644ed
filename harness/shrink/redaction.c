#include "shrink/redaction.h"

#include "redact/redactor.h"

bool redaction_is_needed(const struct shrink_input *input, const struct packet *packet,
                         const struct setup *recorded)
{
    const struct facts *facts = packet_facts(packet);
    const struct scenario *scenario = recorded->scenario;
    bool is_generated = span_is(span_of(facts_text(facts, META_KIND)), "run") && scenario != NULL &&
                        !traffic_is_given(&scenario->traffic);
    for (size_t i = 0; i < input->steps.count; i++) {
        is_generated &= (input->steps.items[i].record.marks & MARK_FOREIGN) == 0;
    }
    return !is_generated && facts_text(facts, META_REDACTED) == NULL;
}

static void redact_steps(struct shrink_input *input, const struct shrink_step *originals,
                         struct redactor *redactor)
{
    for (size_t i = 0; i < input->steps.count; i++) {
        struct record *record = &input->steps.items[i].record;
        if (originals[i].kind == SHRINK_SEND) {
            *record = originals[i].record;
            redactor_event(redactor, record);
            record->key = arena_span(&input->arena, record->key);
            record->value = arena_span(&input->arena, record->value);
            record->headers = arena_span(&input->arena, record->headers);
        }
    }
}

bool redaction_try(struct shrink_input *input, struct packet *packet, const struct setup *recorded,
                   const struct finding *target, const struct oracle *oracle, bool *survives,
                   struct error *error)
{
    static const enum redaction redactions[] = {REDACT_UNUSED, REDACT_VALUES};
    const struct shrink_step *originals =
        arena_copy(&input->arena, input->steps.items, input->steps.count, sizeof *originals);
    bool ok = true;
    *survives = false;
    /* A pipeline that died may die of a missing field too, which is another failure. */
    for (size_t i = target->metric == NULL && !recorded->pipeline->is_reference;
         ok && !*survives && i < COUNT_OF(redactions); i++) {
        struct redactor redactor;
        struct trial_script script = {0};
        ok = redactor_begin(&redactor, recorded, redactions[i], true, error);
        if (ok) {
            redactor_keep_symbols(&redactor, packet_setup_request(packet).attachments);
            redact_steps(input, originals, &redactor);
            trial_script_write(&script, (struct step_subset){input});
            ok = oracle->try(oracle->context, &script, survives, error);
        }
        trial_script_free(&script);
        redactor_free(&redactor);
    }
    return ok;
}
