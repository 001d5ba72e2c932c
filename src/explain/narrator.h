/* Telling a whole story, from the trace of the element's plain loop. */
#ifndef REFOPS_EXPLAIN_NARRATOR_H
#define REFOPS_EXPLAIN_NARRATOR_H

#include "explain/story.h"

/* Fails, having told what led there, if the element has a fault. */
refops_status story_tell(const struct story *story, refops_error *error);

#endif
