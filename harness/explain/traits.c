#include "explain/traits.h"

#include <ctype.h>

#include "base/random.h"

enum {
    RECENT_TIMES = 1 << 16,
    CENT_PLACES = 2
};

struct trait_list {
    struct traits *traits;
    const struct trait_source *source;
    uint32_t *numbers;
    size_t count;
};

void traits_free(struct traits *traits)
{
    interner_free(&traits->texts);
    buffer_free(&traits->scratch);
    traits_forget_times(traits);
}

bool traits_note_time(struct traits *traits, const struct ledger_entry *entry)
{
    if (!entry_counts(entry)) {
        return false;
    }
    if (traits->recent_times == NULL) {
        traits->recent_times = memory_new(RECENT_TIMES, sizeof *traits->recent_times);
    }
    uint64_t hash = random_mix(random_mix((uint64_t)entry->time_ms) + entry->group + 1);
    bool repeats = traits->recent_times[hash % RECENT_TIMES] == (uint32_t)(hash >> 32);
    traits->recent_times[hash % RECENT_TIMES] = (uint32_t)(hash >> 32);
    return repeats;
}

void traits_forget_times(struct traits *traits)
{
    free(traits->recent_times);
    traits->recent_times = NULL;
}

static struct buffer *begin_trait(struct traits *traits, enum trait_class class)
{
    traits->scratch.length = 0;
    buffer_add_char(&traits->scratch, (char)class);
    return &traits->scratch;
}

uint32_t traits_add(struct traits *traits, enum trait_class class, const char *text)
{
    buffer_add_text(begin_trait(traits, class), text);
    return interner_add(&traits->texts, buffer_span(&traits->scratch));
}

static void end_trait(struct trait_list *list)
{
    struct span text = buffer_span(&list->traits->scratch);
    if (list->count < TRAITS_MAX - 1) {
        uint32_t trait = list->source->only_known ? interner_find(&list->traits->texts, text)
                                                  : interner_add(&list->traits->texts, text);
        list->numbers[list->count] = trait;
        list->count += trait != INTERNER_ABSENT;
    }
}

static void list_trait(struct trait_list *list, enum trait_class class, const char *first, const char *second)
{
    buffer_add_text(begin_trait(list->traits, class), first);
    buffer_add_text(&list->traits->scratch, second);
    end_trait(list);
}

static void list_time_spelling(struct trait_list *list, const char *path, const struct value *value)
{
    struct buffer *text = begin_trait(list->traits, TRAIT_TIME_SPELLING);
    const char *quote = value->kind == VALUE_STRING ? "\"" : "";
    buffer_printf(text, "%s written like %s", path, quote);
    /* An offset of zero is read rightly by code that ignores offsets, so it is a spelling of its own. */
    static const char UTC[] = "+00:00";
    size_t masked = value->text.length - (span_contains(value->text, span_of(UTC)) ? strlen(UTC) : 0);
    for (size_t i = 0; i < value->text.length; i++) {
        char letter = value->text.data[i];
        buffer_add_char(text, (char)(i < masked && isdigit((unsigned char)letter) ? '9' : letter));
    }
    buffer_add_text(text, quote);
    end_trait(list);
}

static void list_number(struct trait_list *list, const char *path, const struct value *value,
                        struct decimal number)
{
    if (number.units <= 0) {
        list_trait(list, TRAIT_EDGE_VALUE, path, number.units < 0 ? " < 0" : " = 0");
    }
    if (value->kind == VALUE_STRING) {
        list_trait(list, TRAIT_FORM, path, " written as a string");
    }
    if (span_contains(value->text, span_of("e")) || span_contains(value->text, span_of("E"))) {
        list_trait(list, TRAIT_FORM, path, " written with an exponent");
    } else if (number.scale > CENT_PLACES) {
        list_trait(list, TRAIT_FORM, path, " written with more than two decimals");
    }
}

static bool is_ascii(struct span text)
{
    bool ascii = true;
    for (size_t i = 0; i < text.length; i++) {
        ascii &= (unsigned char)text.data[i] < 0x80;
    }
    return ascii;
}

static void list_field(struct trait_list *list, int index)
{
    const struct metric *metric = list->source->metric;
    const struct field *field = &metric->input->fields[index];
    const struct value *value = &list->source->event->values[index];
    struct decimal number = list->source->event->numbers[index];
    bool is_group = false;
    for (size_t i = 0; i < metric->group_by.count; i++) {
        is_group |= metric->group_by.items[i] == index;
    }
    if (value_is_null(value)) {
        list_trait(list, is_group ? TRAIT_GROUP : TRAIT_EDGE_VALUE, field->path, " = null");
        if (value->kind == VALUE_ABSENT) {
            list_trait(list, TRAIT_FORM, "no field ", field->path);
        }
        return;
    }
    if (field->type == FIELD_TIMESTAMP) {
        list_time_spelling(list, field->path, value);
        return;
    }
    if (!decimal_is_null(number)) {
        list_number(list, field->path, value, number);
    } else if (!is_ascii(value->text)) {
        list_trait(list, TRAIT_FORM, "text that is not ASCII in ", field->path);
    }
    if (index != metric->input->id && (is_group || field->type != FIELD_DECIMAL)) {
        buffer_printf(begin_trait(list->traits, is_group ? TRAIT_GROUP : TRAIT_VALUE), "%s = %.*s",
                      field->path, SPAN_SHORT(value->text));
        end_trait(list);
    }
}

void traits_list(struct traits *traits, const struct trait_source *source, uint32_t *numbers)
{
    struct trait_list list = {traits, source, numbers};
    memset(numbers, 0xff, TRAITS_MAX * sizeof *numbers);
    if (source->record->partition != PARTITION_NONE) {
        buffer_printf(begin_trait(traits, TRAIT_PARTITION), "partition %d", source->record->partition);
        end_trait(&list);
    }
    if (source->repeats_time) {
        list_trait(&list, TRAIT_FORM, "the time and group of an earlier event", "");
    }
    for (int field = 0; field < (int)source->metric->input->field_count; field++) {
        list_field(&list, field);
    }
}
