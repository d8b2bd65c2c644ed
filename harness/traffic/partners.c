#include "traffic/partners.h"

#include "spec/contract.h"

enum {
    PARTNERS_MAX = 16384,
    DRAWS_MAX = 4
};

struct partners_list partners_list_of(const struct contract *contract)
{
    struct partners_list list = {0};
    for (size_t i = 0; i < contract->input_count; i++) {
        const struct input *input = &contract->inputs[i];
        for (int field = 0; field < (int)input->field_count; field++) {
            if (input->fields[field].refers.node != NULL) {
                LIST_PUSH(list, (struct partners){input, field, &input->fields[field].refers});
            }
        }
    }
    return list;
}

void partners_list_free(struct partners_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        for (size_t j = 0; j < list->items[i].slots.count; j++) {
            buffer_free(&list->items[i].slots.items[j].text);
        }
        free(list->items[i].slots.items);
    }
    free(list->items);
}

/* Gives the slot that it is moved to. */
static const struct partner *take(struct partners *partners, size_t index)
{
    struct partner *slots = partners->slots.items;
    struct partner taken = slots[index];
    slots[index] = slots[--partners->count];
    slots[partners->count] = taken;
    partners->has_latest = false;
    return &slots[partners->count];
}

static void add(struct partners *partners, const struct value *value, int64_t time_ms, struct random *random)
{
    if (partners->count == PARTNERS_MAX) {
        (void)take(partners, random_below(random, PARTNERS_MAX));
    } else if (partners->count == partners->slots.count) {
        LIST_PUSH(partners->slots, (struct partner){0});
    }
    struct partner *partner = &partners->slots.items[partners->count++];
    partner->time_ms = time_ms;
    partner->kind = value->kind;
    partner->text.length = 0;
    buffer_add(&partner->text, value->text);
}

void partners_add(struct partners_list *list, size_t input, const struct value *values, int64_t time_ms,
                  struct random *random)
{
    for (struct partners *partners = list->items; partners != NULL && partners < list->items + list->count;
         partners++) {
        if (partners->refers->input != input) {
            continue;
        }
        const struct value *value = &values[partners->refers->field];
        if (value_is_scalar(value)) {
            add(partners, value, time_ms, random);
        }
        partners->has_latest = value_is_scalar(value);
    }
}

const struct partner *partners_draw(struct partners *partners, int64_t time_ms, bool once,
                                    struct random *random)
{
    int64_t within_ms = partners->refers->within_ms;
    for (int draws = 0; partners->count > 0;) {
        size_t index = random_below(random, partners->count);
        const struct partner *partner = &partners->slots.items[index];
        if (within_ms > 0 && partner->time_ms < time_ms - within_ms) {
            (void)take(partners, index);
        } else if (partner->time_ms <= time_ms || ++draws == DRAWS_MAX) {
            return once ? take(partners, index) : partner;
        }
    }
    return NULL;
}

const struct partner *partners_take_latest(struct partners *partners)
{
    return partners->has_latest ? take(partners, partners->count - 1) : NULL;
}
