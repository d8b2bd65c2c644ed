/* Runs the on_alert command for each alert that fires or clears. The commands run in order, one at a time, on
 * a thread, so that a slow one delays no send. One that fails becomes a note in the packet. */
#ifndef DRILL_PAGER_H
#define DRILL_PAGER_H

#include "drill/hook.h"
#include "watch/alarm.h"

struct pager;

/* Borrows both. */
struct pager *pager_new(const struct hooks *hooks, const char *command);

/* Waits for the commands that are still owed, unless a signal has come. */
void pager_free(struct pager *pager);

void pager_add(struct pager *pager, const struct alert *alert, const struct alarm *alarm);

/* Starts the next command if the last has ended. */
void pager_serve(struct pager *pager);

#endif
