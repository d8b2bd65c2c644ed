/* Finds the command, parses its flags by its tables, and prints help from the same. */
#include <stdio.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"

static void print_overview(FILE *out)
{
    (void)fputs("paritydrill: are this streaming pipeline's numbers still right when things go wrong?\n\n"
                "usage: paritydrill COMMAND [ARGUMENTS]\n\n",
                out);
    for (const struct command *const *command = commands; *command != NULL; command++) {
        (void)fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
    }
    (void)fputs("\nTry `paritydrill run fault-recovery`, or `paritydrill COMMAND --help`.\n"
                "Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive, 4 environment error.\n",
                out);
}

static void print_help(const struct command *command)
{
    (void)printf("usage: paritydrill %s %s [FLAGS]\n\n%s\n\n", command->name, command->operands,
                 command->summary);
    for (size_t table = 0; table < COUNT_OF(command->flags); table++) {
        for (const struct flag *flag = command->flags[table]; flag != NULL && flag->name != NULL; flag++) {
            (void)printf("  %s %-*s %s\n", flag->name, 24 - (int)strlen(flag->name),
                         flag->argument != NULL ? flag->argument : "", flag->help);
        }
    }
    (void)printf("\nExamples:\n");
    for (struct span rest = span_of(command->examples); rest.length > 0;) {
        struct span line = span_split(&rest, '\n');
        (void)printf("  %.*s\n", SPAN_ARGS(line));
    }
}

static const struct flag *find_flag(const struct command *command, const char *name, struct error *error)
{
    struct nearest nearest = {.word = name};
    nearest_offer(&nearest, "--help");
    for (size_t table = 0; table < COUNT_OF(command->flags); table++) {
        for (const struct flag *flag = command->flags[table]; flag != NULL && flag->name != NULL; flag++) {
            if (strcmp(flag->name, name) == 0) {
                return flag;
            }
            nearest_offer(&nearest, flag->name);
        }
    }
    error_write(error, ERROR_INPUT, "%s has no flag %s; did you mean %s?", command->name, name, nearest.best);
    return NULL;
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
    LIST_PUSH(invocation->flags, (struct given_flag){flag->name, value != NULL ? value : ""});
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
    error_write(error, ERROR_INPUT, "unknown command '%s'; did you mean '%s'? See paritydrill --help", name,
                nearest.best);
    return NULL;
}

int main(int count, char **arguments)
{
    bool help = count > 1 && (asks_for_help(arguments[1]) || strcmp(arguments[1], "help") == 0);
    if (count < 2 || (help && count == 2)) {
        print_overview(help ? stdout : stderr);
        return help ? EXIT_PASS : EXIT_USAGE;
    }
    if (strcmp(arguments[1], "--version") == 0) {
        (void)printf("paritydrill %s\n", version_text);
        return EXIT_PASS;
    }
    struct error error;
    struct invocation invocation = {.command = find_command(arguments[help ? 2 : 1], &error)};
    if (invocation.command == NULL) {
        return command_fail(&error);
    }
    for (int i = 2; i < count; i++) {
        help |= asks_for_help(arguments[i]);
    }
    if (help) {
        print_help(invocation.command);
        return EXIT_PASS;
    }
    invocation.operands.items =
        arena_new(&invocation.arena, (size_t)count, sizeof *invocation.operands.items);
    int code = parse(&invocation, arguments + 2, &error) ? invocation.command->run(&invocation)
                                                         : command_fail(&error);
    free(invocation.flags.items);
    arena_free(&invocation.arena);
    return code;
}
