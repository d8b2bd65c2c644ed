#include "wire/record_list.h"

static bool add(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct record_list *list = context;
    record_pack(&list->packed, record, &list->trail);
    return true;
}

struct record_sink record_list_sink(struct record_list *list)
{
    return (struct record_sink){add, list};
}

bool record_list_read(void *list, struct record_sink sink, struct error *error)
{
    struct record_trail trail = {0};
    bool ok = true;
    for (struct unpacker in = unpacker_of(buffer_span(&((struct record_list *)list)->packed));
         ok && unpacker_more(&in);) {
        struct record record;
        record_unpack(&in, &record, &trail);
        ok = sink.take(sink.context, &record, error);
    }
    return ok;
}
