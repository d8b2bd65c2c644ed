#include "events/decoders.h"

bool event_decoders_add(struct event_decoders *decoders, size_t input, struct error *error)
{
    if (!event_decoder_new(&decoders->items[input], &decoders->contract->inputs[input], error)) {
        return false;
    }
    if (decoders->skips_texts) {
        event_decoder_skip_texts(decoders->items[input]);
    }
    return true;
}

bool event_decoders_open(struct event_decoders *decoders, struct error *error)
{
    for (size_t i = 0; i < decoders->contract->input_count; i++) {
        if (decoders->items[i] == NULL && !event_decoders_add(decoders, i, error)) {
            return false;
        }
    }
    return true;
}

void event_decoders_release(struct event_decoders *decoders)
{
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        event_decoder_free(decoders->items[i]);
        decoders->items[i] = NULL;
    }
}
