#include "cli/output/dry_run.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "wire/json/write.h"

enum {
    WINDOWS_COUNTED = 10000000
};

/* A point in the traffic. The time is event time, or TIME_NONE. */
struct traffic_point {
    int64_t position;
    int64_t due_ms;
};

struct plan_totals {
    struct traffic_point now;
    int64_t first_due_ms;
    int64_t closing, bytes, held_ms;
    int64_t sends[INPUTS_MAX];
    struct traffic_point begins[FAULTS_MAX], ends[FAULTS_MAX];
};

static bool take_step(void *context, const struct step *step, struct error *error)
{
    struct plan_totals *totals = context;
    if (step->kind == STEP_SEND) {
        bool closing = (step->record.marks & MARK_CLOSING) != 0;
        totals->now.position++;
        totals->now.due_ms = closing ? totals->now.due_ms : step->due_ms;
        totals->first_due_ms = totals->first_due_ms == TIME_NONE ? totals->now.due_ms : totals->first_due_ms;
        totals->closing += closing;
        totals->sends[step->record.input]++;
        totals->bytes += (int64_t)(step->record.key.length + step->record.value.length);
    } else if (step->kind == STEP_WAIT) {
        totals->held_ms += step->argument;
    } else if (step->kind == STEP_FAULT_BEGIN || step->kind == STEP_FAULT_END) {
        (step->kind == STEP_FAULT_BEGIN ? totals->begins : totals->ends)[step->argument] = totals->now;
    }
    return clock_check(error);
}

/* The least wall time that the traffic takes, up to this event time. */
static int64_t paced_ms(const struct plan_totals *totals, const struct traffic *traffic, int64_t due_ms)
{
    return traffic->speed > 0 && due_ms > totals->first_due_ms && totals->first_due_ms != TIME_NONE
               ? (int64_t)LESSER((double)(due_ms - totals->first_due_ms) / traffic->speed,
                                 (double)TIME_LAST_MS)
               : 0;
}

static int64_t duration_ms(const struct plan_totals *totals, const struct traffic *traffic)
{
    return GREATER(paced_ms(totals, traffic, totals->now.due_ms), totals->held_ms);
}

struct window_count {
    int64_t touched, judged;
};

/* As the judge will decide, taking a running pipeline's topic to hold earlier records. */
static struct window_count count_windows(const struct plan_totals *totals, const struct setup *setup,
                                         const struct metric *metric)
{
    struct window_count count = {0};
    if (totals->first_due_ms == TIME_NONE || totals->now.due_ms == TIME_NONE) {
        return count;
    }
    int64_t allowed_ms = metric->lateness.allowed_ms;
    for (int64_t start_ms = grid_first(&metric->grid, totals->first_due_ms);
         start_ms <= totals->now.due_ms && count.touched < WINDOWS_COUNTED;
         start_ms = grid_next(&metric->grid, start_ms)) {
        bool is_partial =
            pipeline_is_attached(setup->pipeline) && start_ms <= totals->first_due_ms + allowed_ms;
        bool is_open =
            totals->closing == 0 && grid_end(&metric->grid, start_ms) + allowed_ms > totals->now.due_ms;
        count.touched++;
        count.judged += !is_partial && !is_open;
    }
    return count;
}

/* Of all the inputs together. */
static int32_t count_partitions(const struct plan *plan, const struct contract *contract)
{
    int32_t count = 0;
    for (size_t i = 0; i < contract->input_count; i++) {
        count += plan_partition_count(plan, i);
    }
    return count;
}

static void write_json(struct buffer *out, const struct plan_totals *totals, const struct plan *plan,
                       const struct setup *setup)
{
    const struct scenario *scenario = setup->scenario;
    json_open(out, NULL, '{');
    json_put_text(out, "name", scenario->name);
    json_put_boolean(out, "dry_run", true);
    json_put_integer(out, "seed", scenario->seed);
    json_put_integer(out, "partitions", count_partitions(plan, setup->contract));
    json_put_integer(out, "sends", totals->now.position);
    json_put_integer(out, "closing", totals->closing);
    json_put_integer(out, "bytes", totals->bytes);
    json_put_integer(out, "held_ms", totals->held_ms);
    json_put_integer(out, "duration_ms", duration_ms(totals, &scenario->traffic));
    json_open(out, "inputs", '{');
    for (size_t i = 0; i < setup->contract->input_count; i++) {
        json_open(out, setup->contract->inputs[i].name, '{');
        json_put_integer(out, "sends", totals->sends[i]);
        json_put_integer(out, "partitions", plan_partition_count(plan, i));
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, '}');
    json_open(out, "windows", '{');
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        if (!grid_has_windows(&setup->contract->metrics[i].grid)) {
            continue;
        }
        struct window_count count = count_windows(totals, setup, &setup->contract->metrics[i]);
        json_open(out, setup->contract->metrics[i].name, '{');
        json_put_integer(out, "touched", count.touched);
        json_put_integer(out, "judged", count.judged);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, '}');
    json_open(out, "faults", '[');
    for (size_t i = 0; i < plan_fault_count(plan); i++) {
        struct fault_fact fault = plan_fault(plan, i);
        json_open(out, NULL, '{');
        json_put_text(out, "kind", fault.kind);
        json_put_integer(out, "hits", fault.hits);
        json_put_time(out, "begins", totals->begins[i].due_ms);
        json_put_time(out, "ends", totals->ends[i].due_ms);
        json_put_boolean(out, "irreversible", plan_fault_is_irreversible(plan, i));
        json_put_text(out, "note", fault.note);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "]}\n");
}

static void write_moment(struct buffer *out, const char *verb, struct traffic_point point, int64_t elapsed_ms)
{
    if (point.position < 0) {
        buffer_printf(out, "      never %s\n", verb);
        return;
    }
    buffer_printf(out, "      %s after send %" PRId64, verb, point.position);
    if (point.due_ms != TIME_NONE) {
        buffer_add_text(out, ", at ");
        calendar_write(out, point.due_ms, false);
    }
    if (elapsed_ms > 0) {
        struct arena arena = {0};
        buffer_printf(out, ", %s in", calendar_duration_text(&arena, elapsed_ms));
        arena_free(&arena);
    }
    buffer_add_char(out, '\n');
}

static void write_text(struct buffer *out, const struct plan_totals *totals, const struct plan *plan,
                       const struct setup *setup)
{
    const struct scenario *scenario = setup->scenario;
    struct arena arena = {0};
    int32_t partitions = count_partitions(plan, setup->contract);
    buffer_printf(out, "%s, seed %" PRId64 ": a dry run, so nothing is sent\n", scenario->name,
                  scenario->seed);
    buffer_printf(out,
                  "  %" PRId64 " send%s (%" PRId64 " closing) of %" PRId64 " bytes in all, to %" PRId32
                  " partition%s\n",
                  totals->now.position, text_plural(totals->now.position), totals->closing, totals->bytes,
                  partitions, text_plural(partitions));
    for (size_t i = 0; setup->contract->input_count > 1 && i < setup->contract->input_count; i++) {
        buffer_printf(out, "    %s: %" PRId64 " to %" PRId32 " partition%s\n",
                      setup->contract->inputs[i].name, totals->sends[i], plan_partition_count(plan, i),
                      text_plural(plan_partition_count(plan, i)));
    }
    if (totals->first_due_ms != TIME_NONE && totals->now.due_ms != TIME_NONE) {
        buffer_printf(out, "  event time from %s to %s\n", calendar_text(&arena, totals->first_due_ms),
                      calendar_text(&arena, totals->now.due_ms));
    }
    if (totals->held_ms > 0) {
        buffer_printf(out, "  holds of %s in all\n", calendar_duration_text(&arena, totals->held_ms));
    }
    if (scenario->traffic.speed > 0) {
        buffer_printf(out, "  takes %s, and then the drain\n",
                      calendar_duration_text(&arena, duration_ms(totals, &scenario->traffic)));
    }
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        const struct metric *metric = &setup->contract->metrics[i];
        if (!grid_has_windows(&metric->grid)) {
            buffer_printf(out, "  %s has no windows; its timescale is %s\n", metric->name,
                          calendar_duration_text(&arena, metric->drill_grid.size_ms));
            continue;
        }
        struct window_count count = count_windows(totals, setup, metric);
        buffer_printf(out, "  %s: %" PRId64 " of %" PRId64 " window%s can be judged%s\n",
                      setup->contract->metrics[i].name, count.judged, count.touched,
                      text_plural(count.touched), count.judged == 0 ? "; lengthen traffic.span" : "");
    }
    for (size_t i = 0; i < scenario->abort_when.count; i++) {
        buffer_printf(out, "  aborts at %s\n", threshold_text(&arena, &scenario->abort_when.items[i]));
    }
    for (size_t i = 0; i < plan_fault_count(plan); i++) {
        struct fault_fact fault = plan_fault(plan, i);
        buffer_printf(out, "  %s", fault.kind);
        if (fault.partition >= 0) {
            buffer_printf(out, " on partition %" PRId64, fault.partition);
        }
        buffer_printf(out, ": %" PRId64 " hit%s%s", fault.hits, text_plural(fault.hits),
                      plan_fault_is_irreversible(plan, i) ? ", irreversible" : "");
        if (fault.note != NULL) {
            buffer_add_text(out, "; ");
            text_add_printable(out, span_of(fault.note));
        }
        buffer_add_char(out, '\n');
        write_moment(out, "begins", totals->begins[i],
                     paced_ms(totals, &scenario->traffic, totals->begins[i].due_ms));
        write_moment(out, "ends", totals->ends[i],
                     paced_ms(totals, &scenario->traffic, totals->ends[i].due_ms));
    }
    arena_free(&arena);
}

bool dry_run_print(void *context, struct plan *plan, const struct setup *setup, struct error *error)
{
    const struct console *console = context;
    struct plan_totals totals = {.now.due_ms = TIME_NONE, .first_due_ms = TIME_NONE};
    for (size_t i = 0; i < FAULTS_MAX; i++) {
        totals.begins[i] = totals.ends[i] = (struct traffic_point){-1, TIME_NONE};
    }
    if (!plan_run(plan, (struct step_sink){take_step, &totals}, error)) {
        return false;
    }
    struct buffer out = {0};
    (console->prints_json ? write_json : write_text)(&out, &totals, plan, setup);
    return console_print_and_free(&out, error);
}
