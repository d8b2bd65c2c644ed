#include "wire/record_block.h"

void record_block_release(struct record_block *block)
{
    buffer_free(&block->bytes);
    free(block->values.items);
}

bool record_blocks_give(const struct block_source *source, struct record_sink sink, struct error *error)
{
    if (sink.take_blocks != NULL) {
        return sink.take_blocks(sink.context, source, error);
    }
    struct record_block block = {0};
    struct record record = RECORD_OF_PLAIN_FILE;
    enum read_result result = READ_OK;
    while (result == READ_OK && (result = source->next(source->context, &block, error)) == READ_OK) {
        bool ok = source->read(source->context, &block, error);
        for (size_t i = 0; ok && i < block.values.count; i++) {
            record_block_fill(&block, i, &record);
            ok = sink.take(sink.context, &record, error);
        }
        result = ok ? READ_OK : READ_FAILED;
    }
    record_block_release(&block);
    return result == READ_END;
}
