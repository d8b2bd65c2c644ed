#include "report/html/data.h"

#include <json-c/json.h>

#include "base/pack.h"
#include "recompute/figures.h"
#include "report/text/escape.h"

void page_put_name(struct buffer *out, const char *name, const char *text)
{
    json_put(out, name);
    escape_script(out, span_of(text), NAME_BYTES_SHOWN);
}

void page_put_sentence(struct buffer *out, const char *name, const char *text)
{
    json_put(out, name);
    escape_script(out, span_of(text), SENTENCE_BYTES_SHOWN);
}

bool page_put_lines(struct buffer *out, const char *name, struct span text, size_t limit_bytes)
{
    json_open(out, name, '[');
    for (size_t end = out->length + limit_bytes; text.length > 0 && out->length < end;) {
        json_put(out, NULL);
        escape_script(out, span_split(&text, '\n'), SENTENCE_BYTES_SHOWN);
    }
    buffer_add_char(out, ']');
    return text.length == 0;
}

void page_put_figures(struct buffer *out, const char *name, const struct metric *metric,
                      const struct decimal *figures)
{
    if (figures == NULL) {
        json_put_text(out, name, NULL);
        return;
    }
    json_open(out, name, '[');
    struct buffer scratch = {0};
    for (size_t i = 0; i < figures_count(metric); i++) {
        json_put(out, NULL);
        escape_script(out, figures_text(metric, figures, i, &scratch), NAME_BYTES_SHOWN);
    }
    buffer_free(&scratch);
    buffer_add_char(out, ']');
}

void page_put_group(struct buffer *out, const char *name, const struct metric *metric, struct span group)
{
    struct buffer label = {0};
    struct unpacker in = unpacker_of(group);
    for (size_t i = 0; group.data != NULL && i < metric->group_by.count; i++) {
        struct span value = unpack_span(&in);
        buffer_add_text(&label, i > 0 ? " / " : "");
        buffer_add(&label, value.data == NULL  ? span_of("(null)")
                           : value.length == 0 ? span_of("(empty)")
                                               : value);
    }
    json_put(out, name);
    escape_script(out, group.data != NULL ? buffer_span(&label) : group, NAME_BYTES_SHOWN);
    buffer_free(&label);
}

void page_put_start(struct buffer *out, const struct metric *metric, int64_t start_ms)
{
    const struct grid *grid = &metric->grid;
    if (start_ms == TIME_NONE) {
        return;
    }
    int64_t offset_ms = zone_period_at(grid->zone, start_ms).offset_ms;
    int64_t first_ms = 0;
    int64_t last_ms = 0;
    json_put_integer(out, "start", start_ms);
    json_put_integer(out, "offset", offset_ms);
    if (grid->every_ms % DAY_MS == 0 && grid->size_ms % DAY_MS == 0) {
        json_put_text(out, "unit", grid->every_months > 0 ? "month" : "day");
    } else if (zone_instants(grid->zone, start_ms + offset_ms, &first_ms, &last_ms) == 2) {
        json_put_boolean(out, "isRepeated", true);
    }
}

const struct comparison *page_find_comparison(const struct page *page, const struct finding *finding)
{
    const struct analysis *analysis = page->judgement->analysis;
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        if (run_summary_concerns(finding, analysis->comparisons.items[i])) {
            return analysis->comparisons.items[i];
        }
    }
    return NULL;
}

void page_put_finding(struct page *page, const struct finding *finding, bool with_all_ids)
{
    enum {
        DETAIL_BYTES = 4000,
        FEW_IDS = 12,
        ALL_IDS_BYTES = 8000
    };
    struct buffer *out = &page->data;
    const struct comparison *comparison = page_find_comparison(page, finding);
    uint32_t row = comparison != NULL && comparison->rows != NULL ? cell_of_finding(comparison, finding)
                                                                  : INTERNER_ABSENT;
    json_open(out, NULL, '{');
    json_put_text(out, "cause", finding->cause);
    json_put_text(out, "severity", severity_names[finding->severity]);
    json_put_text(out, "evidence", evidence_names[finding->evidence]);
    (void)page_put_lines(out, "detail", span_of(finding->detail), DETAIL_BYTES);
    if (row != INTERNER_ABSENT) {
        page_put_row(out, comparison, row);
    } else if (finding->metric != NULL && finding->metric->query == NULL &&
               (finding->cell.window.start_ms != TIME_NONE || finding->cell.group.data != NULL)) {
        page_put_start(out, finding->metric, finding->cell.window.start_ms);
        page_put_group(out, "group", finding->metric, finding->cell.group);
        page_put_figures(out, "batch", finding->metric, finding->expected);
        page_put_figures(out, "published", finding->metric, finding->observed);
    }
    json_put_integer(out, "idCount", (int64_t)finding->event_ids.count);
    json_open(out, "ids", '[');
    size_t end = with_all_ids ? out->length + ALL_IDS_BYTES : 0;
    for (size_t i = 0; i < finding->event_ids.count && (i < FEW_IDS || out->length < end); i++) {
        page_put_name(out, NULL, finding->event_ids.items[i]);
    }
    buffer_add_text(out, "]}");
}

struct json_fitting {
    struct buffer *out;
    size_t end;       /* give up past this length */
    size_t items_max; /* of each list, and of each object that is keyed by partition */
    bool cut;
};

static void fit_value(struct json_fitting *fitting, struct json_object *value);

static void fit_members(struct json_fitting *fitting, struct json_object *object)
{
    struct json_object_iter member;
    size_t count = 0;
    json_object_object_foreachC(object, member)
    {
        if (member.key[0] >= '0' && member.key[0] <= '9' && count++ >= fitting->items_max) {
            fitting->cut = true;
            return;
        }
        page_put_name(fitting->out, NULL, member.key);
        buffer_add_char(fitting->out, ':');
        fit_value(fitting, member.val);
    }
}

static void fit_value(struct json_fitting *fitting, struct json_object *value)
{
    struct buffer *out = fitting->out;
    if (out->length > fitting->end) {
        return;
    }
    if (json_object_is_type(value, json_type_string)) {
        escape_script(out,
                      (struct span){json_object_get_string(value), (size_t)json_object_get_string_len(value)},
                      SENTENCE_BYTES_SHOWN);
    } else if (json_object_is_type(value, json_type_object)) {
        buffer_add_char(out, '{');
        fit_members(fitting, value);
        buffer_add_char(out, '}');
    } else if (json_object_is_type(value, json_type_array)) {
        size_t length = json_object_array_length(value);
        fitting->cut |= length > fitting->items_max;
        buffer_add_char(out, '[');
        for (size_t i = 0; i < length && i < fitting->items_max; i++) {
            json_put(out, NULL);
            fit_value(fitting, json_object_array_get_idx(value, i));
        }
        buffer_add_char(out, ']');
    } else {
        buffer_add_text(out, json_object_to_json_string(value));
    }
}

void page_put_fitted(struct page *page, const char *name, const char *json, size_t limit_bytes)
{
    enum {
        ITEMS_MAX = 256
    };
    struct json_object *root = json_tokener_parse(json);
    json_put(&page->data, name);
    size_t start = page->data.length;
    struct json_fitting fitting = {&page->data, start + limit_bytes, ITEMS_MAX};
    for (;; fitting.items_max /= 2) {
        page->data.length = start;
        fit_value(&fitting, root);
        if (page->data.length <= fitting.end) {
            break;
        }
        if (fitting.items_max == 0) {
            page->data.length = start;
            buffer_add_text(&page->data, "{}");
            break;
        }
    }
    if (fitting.cut) {
        buffer_printf(&page->left_out,
                      "Lists of partitions, checkpoints, alerts and notes stop after %zu items.\n",
                      fitting.items_max);
    }
    (void)json_object_put(root);
}
