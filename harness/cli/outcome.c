#include "cli/outcome.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/resources.h"
#include "report/report.h"

bool outcome_make_folder(struct invocation *invocation, const char *name, const char **packet_path,
                         struct error *error)
{
    const char *parent =
        invocation_has(invocation, "--out") ? invocation_text(invocation, "--out") : "reports/runs";
    if (parent[0] == '\0') {
        return error_set(error, "--out needs a folder");
    }
    if (!file_make_folder(parent, error)) {
        return false;
    }
    char safe[200] = "run";
    for (size_t i = 0; name[i] != '\0' && i + 1 < sizeof safe; i++) {
        safe[i] = (char)(name[i] == '/' || (i == 0 && name[i] == '.') ? '_' : name[i]);
        safe[i + 1] = '\0';
    }
    /* mkdir settles a race between two runs of one name. */
    for (int number = 1;; number++) {
        const char *folder =
            arena_printf(&invocation->arena, number == 1 ? "%s/%s" : "%s/%s-%d", parent, safe, number);
        if (mkdir(folder, 0777) == 0) {
            *packet_path = file_join(&invocation->arena, folder, "packet.db");
            return true;
        }
        if (errno != EEXIST) {
            return error_environment(error, "cannot make the folder %s: %s", folder, strerror(errno));
        }
    }
}

static bool write_files(const struct judgement *judgement, const char *folder, struct arena *arena,
                        struct error *error)
{
    struct buffer text = {0};
    bool ok = true;
    for (const struct report_file *file = report_files; ok && file->name != NULL; file++) {
        text.length = 0;
        file->write(&text, judgement);
        ok = file_write(file_join(arena, folder, file->name), buffer_span(&text), error);
    }
    buffer_free(&text);
    return ok;
}

static bool print(struct invocation *invocation, const struct judgement *judgement, struct error *error)
{
    struct buffer text = {0};
    enum detail detail = invocation->detail;
    invocation->summary = arena_text(&invocation->arena, span_of(judgement->overall.summary));
    if (invocation_has(invocation, "--json")) {
        report_json(&text, judgement);
    } else if (detail != DETAIL_NONE &&
               (detail != DETAIL_UNLESS_PASSED || judgement->overall.verdict != VERDICT_PASS)) {
        report_terminal(&text, judgement, invocation->colour);
        text.length = detail == DETAIL_VERDICT ? strcspn(buffer_text(&text), "\n") : text.length;
        buffer_add_char(&text, '\n');
    }
    bool ok = command_print(buffer_span(&text), error);
    buffer_free(&text);
    return ok;
}

int outcome_judge(struct invocation *invocation, struct packet *packet, const struct setup_request *request,
                  bool fresh)
{
    static const int codes[] = {
        [VERDICT_FAIL] = EXIT_FAIL, [VERDICT_INCONCLUSIVE] = EXIT_INCONCLUSIVE, [VERDICT_PASS] = EXIT_PASS};
    struct arena *arena = &invocation->arena;
    struct error error;
    struct setup *setup = NULL;
    struct judgement *judgement = NULL;
    const char *beside = packet_path(packet);
    bool writes = fresh || invocation_has(invocation, "--out");
    struct setup_request limited = *request;
    bool ok = resources_read(invocation, &limited.resources, &error) &&
              setup_load(&setup, &limited, &error) && judgement_new(&judgement, packet, setup, &error) &&
              (fresh ? report_store(judgement, &error)
                     : !writes || outcome_make_folder(invocation, judgement->name, &beside, &error)) &&
              (!writes || write_files(judgement, file_folder(arena, beside), arena, &error)) &&
              print(invocation, judgement, &error);
    int code = ok ? codes[judgement->overall.verdict] : command_fail(&error);
    judgement_free(judgement);
    setup_free(setup);
    return code;
}

int outcome_deliver(struct invocation *invocation, const char *packet_path)
{
    struct error error;
    struct packet *packet = NULL;
    if (!packet_open(&packet, packet_path, &error)) {
        return command_fail(&error);
    }
    struct setup_request request = packet_setup_request(packet);
    int code = outcome_judge(invocation, packet, &request, true);
    packet_close(packet);
    return code;
}
