#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>

#include "base/memory.h"
#include "base/text.h"

struct text_converter {
    iconv_t converter;
    const char *name;
};

const char *encoding_of_mark(struct span start)
{
    static const struct {
        struct span mark;
        const char *name;
    } marks[] = {{{"\xef\xbb\xbf", 3}, "UTF-8"},
                 {{"\xff\xfe\0\0", 4}, "UTF-32"},
                 {{"\0\0\xfe\xff", 4}, "UTF-32"},
                 {{"\xff\xfe", 2}, "UTF-16"},
                 {{"\xfe\xff", 2}, "UTF-16"}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (span_equal((struct span){start.data, LESSER(start.length, marks[i].mark.length)},
                       marks[i].mark)) {
            return marks[i].name;
        }
    }
    return NULL;
}

const char *encoding_unless_utf8(const char *name, struct span content)
{
    return name == NULL || (text_is_utf8(content) && !span_contains(content, (struct span){"", 1})) ? NULL
                                                                                                    : name;
}

bool encoding_open(struct text_converter **out, const char *name, struct error *error)
{
    name = name != NULL ? name : "UTF-8";
    iconv_t converter = iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1) {
        return error_set(error, "there is no encoding '%s'; `iconv -l` lists them", name);
    }
    *out = memory_new(1, sizeof **out);
    **out = (struct text_converter){converter, name};
    return true;
}

void encoding_close(struct text_converter *encoding)
{
    if (encoding != NULL) {
        (void)iconv_close(encoding->converter);
        free(encoding);
    }
}

bool encoding_convert(struct text_converter *encoding, struct buffer *out, struct span *bytes, bool ends,
                      struct error *error)
{
    size_t start = out->length;
    char *from = (char *)bytes->data; /* iconv only reads it. */
    int problem = bytes->length > 0 ? E2BIG : 0;
    while (problem == E2BIG) {
        size_t room = bytes->length + 64;
        char *to = buffer_reserve(out, room);
        problem = iconv(encoding->converter, &from, &bytes->length, &to, &room) == (size_t)-1 ? errno : 0;
        out->length = (size_t)(to - out->data);
    }
    bytes->data = from;
    /* No text has a zero byte, and UTF-16 with no mark has many. */
    const char *zero = out->length > start ? memchr(out->data + start, 0, out->length - start) : NULL;
    if (zero == NULL && (problem == 0 || (problem == EINVAL && !ends))) {
        return true;
    }
    out->length = zero != NULL ? (size_t)(zero - out->data) : out->length;
    return error_set(error,
                     "the byte 0x%02x is not %s text; fix the line, or if the whole file is in another "
                     "encoding, name it with --encoding, such as --encoding %s",
                     zero != NULL ? 0 : (unsigned char)*from, encoding->name,
                     zero != NULL ? "UTF-16LE" : "windows-1252");
}

bool encoding_read_whole(struct buffer *out, struct span bytes, const char *name, const char *path,
                         struct error *error)
{
    struct text_converter *encoding = NULL;
    const char *marked = encoding_of_mark(bytes);
    bool ok = encoding_open(&encoding, marked != NULL ? marked : encoding_unless_utf8(name, bytes), error);
    if (ok && !encoding_convert(encoding, out, &bytes, true, error)) {
        size_t line = 1;
        for (size_t at = 0; at < out->length; at++) {
            line += out->data[at] == '\n';
        }
        ok = error_prefix(error, "%s:%zu", path, line);
    }
    encoding_close(encoding);
    return ok;
}
