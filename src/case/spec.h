/* The case line: `OP key=value ...`, parsed, changed and printed. docs/reference/cases.md is its
 * reference. Nothing here opens a tensor file or checks that keys fit together; case/data.h does.
 */
#ifndef REFOPS_CASE_SPEC_H
#define REFOPS_CASE_SPEC_H

#include "case/keys.h"
#include "op/problem.h"

enum { CASE_PATH_SIZE = 1024, CASE_VALUE_SIZE = CASE_PATH_SIZE + 256 };

enum source_kind {
    SOURCE_NONE,
    SOURCE_SHAPE, /* generated; or only the shape of a backward convolution's output */
    SOURCE_AUTO,  /* generated, in the shape that the other tensors imply */
    SOURCE_NPY,   /* or an array in an archive */
    SOURCE_RAW,   /* x.bin:SHAPE */
    SOURCE_NUMBER /* one value for every channel, or the constant of a stage */
};

/* Where a tensor or a per-channel array comes from. */
struct source {
    enum source_kind kind;
    struct shape shape;
    double number;
    char path[CASE_PATH_SIZE]; /* as it opens from the working directory */
};

/* The value of any other key. */
struct setting {
    bool given;
    int count;         /* of a per-axis list: 1 stands for every axis, 0 for a word */
    int64_t number[3]; /* an integer, a word's or dtype's enumerator, or a list */
    double real;
};

enum { MOST_STAGE_KEYS = 16 };

/* What follows one `then`, packed. stages.h makes a case of it, to read or change its keys. */
struct stage_spec {
    refops_op op;
    struct source b;
    int count;
    enum key keys[MOST_STAGE_KEYS];
    struct setting settings[MOST_STAGE_KEYS];
};

/* Plain data, about 30 kB: copy it freely, but keep long lists of cases as text. */
struct case_spec {
    refops_op op;
    struct source sources[SOURCE_KEY_COUNT];
    char layouts[LAYOUT_KEY_COUNT][LAYOUT_NAME_SIZE]; /* spelt in full; empty if not given */
    struct setting settings[MAX_KEYS];
    int stage_count;
    struct stage_spec stages[REFOPS_MAX_STAGES];
};

/* parse.c. Relative paths are taken from `folder`, or from the working directory if it is NULL. */

/* The text holds one case, on any number of lines. */
refops_status case_parse(struct case_spec *spec, const char *text, const char *folder,
                         refops_error *error);

/* From a command line. A word is one token, spaces included, unless it is plainly several. */
refops_status case_parse_words(struct case_spec *spec, int count, const char *const *words,
                               refops_error *error);

/* A case.txt. Messages start with the path. */
refops_status case_read(struct case_spec *spec, const char *path, refops_error *error);

/* A whole case or suite file, to be freed, without its byte order mark. Refuses what is not text.
 */
refops_status case_read_text(const char *path, char **text, refops_error *error);

/* The operator of that name, in any letter case; otherwise the message gives the nearest. */
refops_status case_find_op(const char *name, refops_op *op, refops_error *error);

/* Sets every `key=value` of the text ("operands=tf32 nan=ignore"), replacing what was there.
 * A key that the operator does not take is skipped if `skip_foreign`, and is otherwise an error. */
refops_status case_apply(struct case_spec *spec, const char *text, bool skip_foreign,
                         refops_error *error);

/* value_text.c. Keys and values are text, as in a case line. A failure leaves the spec as it was.
 */

refops_status case_set(struct case_spec *spec, const char *key, const char *value,
                       refops_error *error);
bool case_has(const struct case_spec *spec, const char *key);

struct case_value {
    char text[CASE_VALUE_SIZE];
};

/* In its one printed spelling. For a key that was not given: its default if that is a constant,
 * else "". case_resolved (data.h) gives a spec in which the other defaults are set too. */
struct case_value case_get(const struct case_spec *spec, const char *key);

/* What the key takes, for help and messages: "max, avg or avg_exclude_pad". */
struct key_text key_values(enum key key);

/* print.c */

enum case_style {
    CASE_SHORT, /* without keys that only repeat a default */
    CASE_SHELL, /* the same, quoted for a POSIX shell */
    CASE_FULL,  /* the format and every key that is set */
    CASE_SUITE  /* every key that is set, with the quantisation keys of one tensor after another */
};

/* One line without its newline, to be freed; NULL if out of memory. It parses to the same case. */
char *case_text(const struct case_spec *spec, enum case_style style);

/* sizes.c: gives a tensor a shape by its logical sizes.
 *
 * `sizes` is N,C,[D,][H,]W for an image and O,I,[D,][H,]W for a filter, where O counts the output
 * channels of all groups and I the input channels of one; in conv_transpose, the reverse. Any other
 * tensor's are its shape. They are stored in the case's layout, so set that first; and for a
 * filter, `groups`. Channels are rounded up to whole blocks. */
refops_status case_set_sizes(struct case_spec *spec, enum role role, const struct shape *sizes,
                             refops_error *error);

/* What a case needs beside the stored shapes if a last block is padded. */
void case_set_channels(struct case_spec *spec, int64_t channels, int64_t out_channels);

#endif
