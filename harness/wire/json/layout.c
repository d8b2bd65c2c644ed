#include "wire/json/layout.h"

enum {
    /* Where members come in any order, more would only make each text try more of them. */
    BYTES_MAX = 24 << 10,
    /* A producer may change its layout, so in time the old ones make room. */
    UNLEARNT_MAX = 10000
};

bool json_layouts_begin_draft(struct json_layouts *layouts)
{
    if (layouts->bytes >= BYTES_MAX && ++layouts->unlearnt == UNLEARNT_MAX) {
        json_layouts_forget(layouts);
    }
    layouts->draft.count = 0;
    return layouts->bytes < BYTES_MAX;
}

void json_layouts_learn(struct json_layouts *layouts)
{
    struct json_piece **link = &layouts->first;
    for (size_t i = 0; i < layouts->draft.count; i++, link = &(*link)->next) {
        const struct json_piece *piece = &layouts->draft.items[i];
        while (*link != NULL && !span_equal((*link)->bytes, piece->bytes)) {
            link = &(*link)->other;
        }
        if (*link == NULL) {
            *link = arena_copy(&layouts->arena, piece, 1, sizeof *piece);
            (*link)->bytes = arena_span(&layouts->arena, piece->bytes);
            size_t padded = LESSER(piece->bytes.length, (size_t)JSON_PIECE_PADDED_BYTES);
            memcpy((*link)->padded, piece->bytes.data, padded);
            (*link)->padded_mask = (uint32_t)((UINT64_C(1) << padded) - 1);
            layouts->bytes += sizeof *piece + piece->bytes.length;
        }
    }
}

void json_layouts_forget(struct json_layouts *layouts)
{
    free(layouts->draft.items);
    arena_free(&layouts->arena);
    *layouts = (struct json_layouts){0};
}
