/* Application call patterns. Most of them hang if progress is implemented incorrectly. */
#ifndef DRIVER_CALL_PATTERNS_H
#define DRIVER_CALL_PATTERNS_H

#include "call.h"

/* Start and finish a filled call with the pattern named by the case's `habit` key. */
void run_call_pattern(struct call *call, struct graph *graph, bool last);

#endif
