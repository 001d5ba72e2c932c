/* Where the errors lie, in words and as a picture. These are facts, and name no cause. */
#ifndef REFOPS_DIAGNOSE_LOCATE_H
#define REFOPS_DIAGNOSE_LOCATE_H

#include "diagnose/survey.h"

struct location {
    char where[512];  /* one line: "only at the border; only in the last 3 of 19 channels" */
    char map[1024];   /* a heading and a picture of one plane; each line ends in a newline */
    bool is_confined; /* `where` names a region */
};

/* The survey found a wrong element, and the location starts empty. */
void locate_errors(const struct evidence *evidence, const struct survey *survey,
                   struct location *location);

#endif
