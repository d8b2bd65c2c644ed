/* Finds the command, parses its flags by its tables, and runs it. */
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/flags/prometheus.h"
#include "cli/flags/shared.h"
#include "cli/help.h"

static const struct flag *find_in(const struct flag *flags, struct nearest *nearest)
{
    for (const struct flag *flag = flags; flag != NULL && flag->name != NULL; flag++) {
        if (strcmp(flag->name, nearest->word) == 0) {
            return flag;
        }
        nearest_offer(nearest, flag->name);
    }
    return NULL;
}

static const struct flag *find_flag(const struct command *command, const char *name, struct error *error)
{
    struct nearest nearest = {.word = name};
    const struct flag *flag = NULL;
    for (size_t table = 0; flag == NULL && table < COUNT_OF(command->flags); table++) {
        flag = find_in(command->flags[table], &nearest);
    }
    flag = flag != NULL ? flag : find_in(common_flags, &nearest);
    if (flag == NULL) {
        error_write(error, ERROR_INPUT, "%s has no flag %s; did you mean %s?", command->name, name,
                    nearest.best);
    }
    return flag;
}

/* Takes "--name value", "--name=value", "-X value" and "-Xvalue". */
static bool parse_flag(struct invocation *invocation, char ***arguments, struct error *error)
{
    const char *word = **arguments;
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    const char *value = word[length] == '\0' ? NULL : word + length + (word[1] == '-');
    const struct flag *flag =
        find_flag(invocation->command, arena_text(&invocation->arena, (struct span){word, length}), error);
    if (flag == NULL) {
        return false;
    }
    if (flag->argument == NULL && value != NULL) {
        return error_set(error, "%s takes no value", flag->name);
    }
    if (flag->argument != NULL && value == NULL && (value = *++*arguments) == NULL) {
        return error_set(error, "%s needs a value: %s %s", flag->name, flag->name, flag->argument);
    }
    if (!flag->repeats && invocation_has(invocation, flag->name)) {
        return error_set(error, "%s is given twice", flag->name);
    }
    LIST_PUSH(invocation->flags, (struct given_flag){flag->name, value != NULL ? value : "", value == NULL});
    return true;
}

static bool parse(struct invocation *invocation, char **arguments, struct error *error)
{
    const struct command *command = invocation->command;
    struct text_list *operands = &invocation->operands;
    for (bool only_operands = false; *arguments != NULL; arguments++) {
        if (only_operands || (*arguments)[0] != '-' || (*arguments)[1] == '\0') {
            operands->items[operands->count++] = *arguments;
        } else if (strcmp(*arguments, "--") == 0) {
            only_operands = true;
        } else if (!parse_flag(invocation, &arguments, error)) {
            return false;
        }
    }
    return (operands->count >= command->least_operands && operands->count <= command->most_operands) ||
           error_set(error, "usage: paritydrill %s %s [FLAGS]; see paritydrill %s --help", command->name,
                     command->operands, command->name);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static const struct command *find_command(const char *name, struct error *error)
{
    struct nearest nearest = {.word = name};
    for (const struct command *const *command = commands; *command != NULL; command++) {
        if (strcmp((*command)->name, name) == 0) {
            return *command;
        }
        nearest_offer(&nearest, (*command)->name);
    }
    nearest_offer(&nearest, "--help");
    nearest_offer(&nearest, "--version");
    error_write(error, ERROR_INPUT, "unknown command '%s'; did you mean '%s'? See paritydrill --help", name,
                nearest.best);
    return NULL;
}

static void run_parsed(struct invocation *invocation)
{
    struct error error;
    struct run_list run_list = {0};
    const char *gauges_path = invocation_text(invocation, "--prometheus");
    if (gauges_path != NULL && !prometheus_flag_check(invocation, gauges_path, &error)) {
        invocation_fail(invocation, &error);
        return;
    }
    invocation->workflow.run_list = gauges_path != NULL ? &run_list : NULL;
    if (!shared_flags_read(invocation, &error) || !invocation->command->run(invocation, &error)) {
        invocation_fail(invocation, &error);
    }
    if (!invocation->leaves_gauges && !prometheus_flag_write(invocation, &error)) {
        invocation_fail(invocation, &error);
    }
    invocation->workflow.run_list = NULL;
    run_list_release(&run_list);
}

static int run_command(const struct command *command, int count, char **arguments)
{
    struct error error;
    struct invocation invocation = {.command = command, .program = arguments[0]};
    invocation.operands.items =
        arena_new(&invocation.arena, (size_t)count, sizeof *invocation.operands.items);
    bool ok = parse(&invocation, arguments + 2, &error);
    invocation.console =
        console_open(invocation_has(&invocation, "--quiet"), invocation_has(&invocation, "--json"));
    invocation.workflow.observer = console_observer(&invocation.console);
    clock_exit_on_signals();
    if (ok) {
        run_parsed(&invocation);
    } else {
        invocation_fail(&invocation, &error);
    }
    free(invocation.flags.items);
    arena_free(&invocation.workflow.arena);
    arena_free(&invocation.arena);
    return console_exit_code(invocation.status);
}

static int print_and_free(struct buffer *text)
{
    struct error error;
    return console_print_and_free(text, &error) ? console_exit_code(RUN_PASSED) : console_fail(&error);
}

/* A file that we open must not take the number of a closed stream, and with it what is printed. */
static void hold_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0) {
            (void)!open("/dev/null", O_RDONLY);
        }
    }
}

int main(int count, char **arguments)
{
    hold_closed_streams();
    struct buffer text = {0};
    if (count < 2) {
        help_write_overview(&text);
        console_say("", buffer_span(&text));
        buffer_free(&text);
        return console_exit_code(RUN_INPUT_ERROR);
    }
    if (strcmp(arguments[1], "--version") == 0) {
        buffer_printf(&text, "paritydrill %s\n", version_text);
        return print_and_free(&text);
    }
    bool help = asks_for_help(arguments[1]) || strcmp(arguments[1], "help") == 0;
    if (help && (count == 2 || strcmp(arguments[2], "--man") == 0)) {
        (count == 2 ? help_write_overview : help_write_manual)(&text);
        return print_and_free(&text);
    }
    struct error error;
    const struct command *command = find_command(arguments[help ? 2 : 1], &error);
    if (command == NULL) {
        return console_fail(&error);
    }
    for (int i = 2; i < count && strcmp(arguments[i], "--") != 0; i++) {
        help |= asks_for_help(arguments[i]);
    }
    if (help) {
        help_write_command(&text, command);
        return print_and_free(&text);
    }
    return run_command(command, count, arguments);
}
