#include "fuzz.h"
#include "schemas/registry_http.h"

struct loaded_setup {
    const char *pipeline, *contract;
    struct setup *setup;
};

static LIST(struct loaded_setup) loaded;

const struct setup *fuzz_setup(const char *pipeline, const char *contract)
{
    for (size_t i = 0; i < loaded.count; i++) {
        if (loaded.items[i].pipeline == pipeline && loaded.items[i].contract == contract) {
            return loaded.items[i].setup;
        }
    }
    struct setup_request request = {
        .sources = {
            [DOCUMENT_PIPELINE] = {"pipeline", pipeline}, [DOCUMENT_CONTRACT] = {"contract", contract}}};
    struct setup *setup = NULL;
    struct error error;
    (void)unsetenv(REGISTRY_VARIABLE);
    if (!setup_load(&setup, &request, &error)) {
        fuzz_fail(error.message, __FILE__, __LINE__);
    }
    LIST_PUSH(loaded, (struct loaded_setup){pipeline, contract, setup});
    return setup;
}
