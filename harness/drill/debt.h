/* A heal that is owed. It is written down before the harm is done, in the folder `heals` of the state folder,
 * and struck out once it is paid. Its drill holds a lock on the file, so one that can be locked was left by a
 * drill that was killed, or whose heal failed. */
#ifndef DRILL_DEBT_H
#define DRILL_DEBT_H

#include "spec/keys.h"

struct remedy {
    const char *what;    /* "the command fault of toxic-link" */
    const char *command; /* NULL to start the brokers of the standing cluster that are down */
    const char *folder;
    struct text_list environment; /* NAME=value */
    int64_t timeout_ms;
    int64_t since_ms;
};

/* A zeroed debt is none. */
struct debt {
    const char *path;
    int lock;
};

/* The time is set here. The client settings are left out of the environment, since they may hold secrets. */
MUST_USE bool debt_incur(struct debt *debt, const struct remedy *remedy, struct arena *arena,
                         struct error *error);

/* One that is not paid is left for debts_visit. */
void debt_close(struct debt *debt, bool paid);

/* `unreadable` is NULL, or says why there is no remedy. Returns whether to strike the debt out. */
typedef bool debt_visitor(void *context, const struct remedy *remedy, const struct error *unreadable);

/* Visits each debt that no live drill holds, the newest first. Returns how many of them are left. */
size_t debts_visit(debt_visitor *visit, void *context);

/* A signal does not stop it. */
MUST_USE bool debt_pay(const struct remedy *remedy, struct error *error);

#endif
