/* One Kafka record, or one line of a file, with what we know about how it came to be. */
#ifndef WIRE_RECORD_H
#define WIRE_RECORD_H

#include "base/calendar.h"
#include "base/pack.h"

enum {
    RECORD_BYTES_MAX = 16 << 20,
    PARTITION_NONE = -1,
    PARTITION_NUMBER_MAX = 65535
};

enum record_mark {
    MARK_CLOSING = 1,         /* sent after the traffic, to close its windows */
    MARK_LATE_ON_PURPOSE = 2, /* the scenario delayed it or moved a clock past it; the judge asks how far */
    MARK_UNSETTLED = 4,       /* captured so late that the results may not reflect it yet */
    MARK_FOREIGN = 8,         /* another producer's, in a drill */
    MARK_NO_OFFSET = 16,      /* its dump gives a partition but no offset, so the line number stands in */
    MARK_SECOND_ROW = 32,     /* one reading of a table gave another row for the same cell */
    MARK_MISALIGNED = 64,     /* a table's row that does not line up with its header, as it was written */
    /* Of a change stream; see events/change_splitter.h. */
    MARK_SPLIT = 128,          /* its message holds several changes */
    MARK_FURTHER_CHANGE = 256, /* it stands for one after the first, and was no Kafka record of its own */
    MARK_OLD_KEY = 512,        /* that change deletes the key which an update replaces */
};

struct record {
    int32_t partition; /* PARTITION_NONE in a plain file */
    uint32_t marks;
    int64_t offset;       /* the line number in a plain file */
    int64_t timestamp_ms; /* Kafka's; TIME_NONE if unknown */
    int64_t seen_ms;      /* when a drill sent or saw it; 0 elsewhere */
    uint64_t faults;      /* bit N: the scenario's Nth fault touched it */
    struct span key;
    struct span value;
    struct span headers; /* packed spans: name, value, name, value... */
    uint32_t input;      /* the index of the contract's input that it is from; 0 in other streams */
};

#define RECORD_OF_PLAIN_FILE ((struct record){PARTITION_NONE, .timestamp_ms = TIME_NONE})

/* Records are packed as differences from the one before. Zero this at the start of a sequence. */
struct record_trail {
    int64_t offset;
    int64_t timestamp_ms;
    int64_t seen_ms;
};

void record_pack(struct buffer *out, const struct record *record, struct record_trail *trail);

/* The record's spans point into the packed bytes. Bad bytes set in->failed. */
void record_unpack(struct unpacker *in, struct record *record, struct record_trail *trail);

void record_add_header(struct buffer *headers, struct span name, struct span value);

/* The last header of that name; null if there is none. */
struct span record_header(const struct record *record, struct span name);

/* "partition:offset", or "line:N". */
void record_write_place(struct buffer *out, const struct record *record);

struct block_source;

/* Takes records one at a time. The record is a loan for the length of the call. */
struct record_sink {
    bool (*take)(void *context, const struct record *record, struct error *error);
    void *context;
    /* Optional: takes all the records of a source (wire/record_block.h), on several threads. */
    bool (*take_blocks)(void *context, const struct block_source *source, struct error *error);
};

#endif
