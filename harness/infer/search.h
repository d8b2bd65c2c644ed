/* Looks for the window, the filter and the treatment of repeats under which the events give the results. */
#ifndef INFER_SEARCH_H
#define INFER_SEARCH_H

#include "infer/fit.h"

/* Sets them in the draft, and leaves the fit scored for it. The fit must be of this draft. */
void search_draft(struct draft *draft, struct sample_fit *fit);

#endif
