/* Gives the dead letters to the bad records that they stand for. */
#ifndef COMPARE_DEAD_LETTERS_H
#define COMPARE_DEAD_LETTERS_H

#include "compare/analysis.h"

/* It must come before any good event looks for a letter. The letter of a record that lacks a field also fits
 * the whole event, if that is sent afterwards. */
MUST_USE bool dead_letters_match(struct analysis *analysis, struct error *error);

#endif
