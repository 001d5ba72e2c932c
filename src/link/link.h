/* Frames to and from the command of `check --exec` (docs/reference/protocol.md). Nothing that the
 * command says is trusted, and nothing is allocated on its word. */
#ifndef REFOPS_LINK_LINK_H
#define REFOPS_LINK_LINK_H

#include "link/command.h"

enum { LINK_TEXT_SIZE = 1 << 16, LINK_HEAD_SIZE = 256 };

enum link_fault { LINK_SOUND, LINK_DIED, LINK_HUNG, LINK_GARBLED };

/* A part of a frame's body. */
struct span {
    void *bytes;
    size_t count;
};

struct link {
    struct shell_command command;
    bool is_running;
    double timeout; /* seconds in which no byte moves */
    int unanswered_hellos;

    /* After a fault the command has been stopped. */
    enum link_fault fault;
    char reason[256]; /* "it exited with status 1" */
    char quote[320];  /* the bytes that made no sense, escaped; or empty */

    /* The last frame that came. */
    char kind[16];
    uint32_t length, crc;
    char text[LINK_TEXT_SIZE + 1];

    unsigned char arrived[4096];
    size_t next, end;
    uint32_t crc_steps[256];
};

/* Starts the command and greets it; then link->text is its description. REFOPS_UNSUPPORTED if it
 * declines, and REFOPS_BAD_INPUT if the shell cannot run it. What it prints before its first frame
 * goes to the standard error if `shows_banner`. */
refops_status link_open(struct link *link, const char *command, double timeout, bool shows_banner,
                        refops_error *error);

/* Says goodbye, unless it has stopped. Fails if the command then ends with a status other than 0.
 */
refops_status link_close(struct link *link, refops_error *error);

/* Each of these returns false after a fault. */

/* Sends a frame, and reads the head of the answer. Follow it with one of the next three. */
bool link_request(struct link *link, const char *kind, const struct span *parts, int count);

/* Reads the body into link->text. */
bool link_read_text(struct link *link);

/* Reads a body that must fill the parts exactly. */
bool link_read_parts(struct link *link, const struct span *parts, int count);

/* Makes a fault of a frame whose kind is out of place. */
bool link_reject(struct link *link);

#endif
