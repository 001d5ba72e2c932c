#include "link/link.h"

#include "case/words.h"
#include "core/error.h"
#include "support/escape.h"
#include "support/meter.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { MOST_BANNER_BYTES = 1 << 16, SHOWN_BANNER_BYTES = 2048, BANNER_LINE_SIZE = 512 };
enum { QUOTED_BYTES = 72 };

/* In seconds. The command may flash a board first, and a board that is starting may miss a hello.
 */
static const double LEAST_HELLO_TIMEOUT = 120, HELLO_INTERVAL = 1, PATIENCE = 10, EXIT_TIMEOUT = 5;

static const char MARK[] = "refops ";

/* zlib's CRC-32. */
static void prepare_crc(struct link *link)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        link->crc_steps[byte] = crc;
    }
}

static uint32_t crc_of(const struct link *link, const struct span *parts, int count)
{
    uint32_t crc = UINT32_MAX;
    for (const struct span *part = parts; part < parts + count; part++)
        for (size_t i = 0; i < part->count; i++)
            crc = crc >> 8 ^ link->crc_steps[(crc ^ ((unsigned char *)part->bytes)[i]) & 0xff];
    return ~crc;
}

static uint64_t length_of(const struct span *parts, int count)
{
    uint64_t length = 0;
    for (int i = 0; i < count; i++)
        length += parts[i].count;
    return length;
}

/* ---- Faults. Each returns false. */

__attribute__((format(printf, 3, 4))) static bool fail(struct link *link, enum link_fault fault,
                                                       const char *format, ...)
{
    if (link->is_running)
        command_stop(&link->command, 0);
    link->is_running = false;
    link->fault = fault;
    link->reason[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    text_append_list(link->reason, sizeof link->reason, format, arguments);
    va_end(arguments);
    return false;
}

static bool fail_transfer(struct link *link, enum transfer state)
{
    if (state == TRANSFER_SILENT)
        return fail(link, LINK_HUNG, "it did not answer within %g s", link->timeout);
    command_stop(&link->command, 1);
    link->is_running = false;
    return fail(link, LINK_DIED, "it %s", link->command.exit_reason);
}

static void quote(struct link *link, const void *bytes, size_t count)
{
    for (const unsigned char *c = bytes; count-- && strlen(link->quote) < QUOTED_BYTES; c++)
        if (*c == '\n')
            text_append(link->quote, sizeof link->quote, "\\n");
        else
            text_append(link->quote, sizeof link->quote, *c < ' ' || *c > '~' ? "\\x%02x" : "%c",
                        *c);
}

static bool fail_head(struct link *link, const char *head, size_t length)
{
    quote(link, head, length);
    quote(link, link->arrived + link->next, link->end - link->next);
    return fail(link, LINK_GARBLED, "its answer is no frame; a target must not print on its link");
}

bool link_reject(struct link *link)
{
    quote(link, link->kind, strlen(link->kind));
    return fail(link, LINK_GARBLED, "its answer is a frame of the wrong kind%s",
                strcmp(link->kind, "hello") == 0 ? "; the link echoes what it is sent" : "");
}

/* ---- Bytes. */

static enum transfer await_bytes(struct link *link, double seconds)
{
    if (link->next < link->end)
        return TRANSFER_MOVED;
    size_t count = sizeof link->arrived;
    const enum transfer state = command_read(&link->command, link->arrived, &count, seconds);
    link->next = 0;
    link->end = state == TRANSFER_MOVED ? count : 0;
    return state;
}

static bool read_bytes(struct link *link, void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        const enum transfer state = await_bytes(link, link->timeout);
        if (state != TRANSFER_MOVED)
            return fail_transfer(link, state);
        const size_t ready = link->end - link->next;
        const size_t taken = ready < count - done ? ready : count - done;
        memcpy((char *)bytes + done, link->arrived + link->next, taken);
        link->next += taken;
        done += taken;
    }
    return true;
}

static bool write_bytes(struct link *link, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        size_t moved = count - done;
        const enum transfer state =
            command_write(&link->command, (const char *)bytes + done, &moved, link->timeout);
        if (state != TRANSFER_MOVED)
            return fail_transfer(link, state);
        done += moved;
    }
    return true;
}

/* ---- Frames. */

static bool send_frame(struct link *link, const char *kind, const struct span *parts, int count)
{
    char head[LINK_HEAD_SIZE];
    snprintf(head, sizeof head, "%s%s %" PRIu64 " %" PRIu32 "\n", MARK, kind,
             length_of(parts, count), crc_of(link, parts, count));
    bool sent = write_bytes(link, head, strlen(head));
    for (int i = 0; i < count && sent; i++)
        sent = write_bytes(link, parts[i].bytes, parts[i].count);
    return sent;
}

/* What follows the head's last number; NULL if the text does not start as a head does. */
static const char *parse_head(struct link *link, const char *head)
{
    char length[11], crc[11];
    int end = 0;
    if (sscanf(head, "refops %15[a-z] %10[0-9] %10[0-9]%n", link->kind, length, crc, &end) != 3)
        return NULL;
    const uint64_t numbers[] = {strtoull(length, NULL, 10), strtoull(crc, NULL, 10)};
    link->length = (uint32_t)numbers[0];
    link->crc = (uint32_t)numbers[1];
    return numbers[0] <= UINT32_MAX && numbers[1] <= UINT32_MAX ? head + end : NULL;
}

static bool read_head(struct link *link)
{
    char head[LINK_HEAD_SIZE] = "";
    size_t length = 0;
    do {
        if (!read_bytes(link, &head[length++], 1))
            return false;
        if (length < sizeof MARK && memcmp(head, MARK, length) != 0)
            return fail_head(link, head, length);
    } while (head[length - 1] != '\n' && length < sizeof head - 1);
    head[length] = '\0';
    const char *rest = parse_head(link, head);
    return (rest && *rest == '\n') || fail_head(link, head, length);
}

bool link_read_parts(struct link *link, const struct span *parts, int count)
{
    if (link->length != length_of(parts, count))
        return fail(link, LINK_GARBLED, "it announced %" PRIu32 " bytes of results, not %" PRIu64,
                    link->length, length_of(parts, count));
    for (int i = 0; i < count; i++)
        if (!read_bytes(link, parts[i].bytes, parts[i].count))
            return false;
    return crc_of(link, parts, count) == link->crc ||
           fail(link, LINK_GARBLED,
                "its frame has the wrong CRC: the link changed bytes, or something printed on it");
}

bool link_read_text(struct link *link)
{
    if (link->length > LINK_TEXT_SIZE)
        return fail(link, LINK_GARBLED, "it announced %" PRIu32 " bytes of text; the limit is %d",
                    link->length, LINK_TEXT_SIZE);
    link->text[link->length] = '\0';
    return link_read_parts(link, &(struct span){link->text, link->length}, 1);
}

bool link_request(struct link *link, const char *kind, const struct span *parts, int count)
{
    if (!link->is_running || !send_frame(link, kind, parts, count))
        return false;
    while (read_head(link)) {
        if (strcmp(link->kind, "backend") != 0 || link->unanswered_hellos-- <= 0)
            return true;
        if (!link_read_text(link))
            break;
    }
    return false;
}

/* ---- The greeting. */

/* Waits for a byte, and says hello again for as long as there is none. */
static bool call_until_heard(struct link *link, double started, bool is_first)
{
    static const char HELLO[] = "version 1\n";
    const double limit = link->timeout > LEAST_HELLO_TIMEOUT ? link->timeout : LEAST_HELLO_TIMEOUT;
    for (enum transfer state = TRANSFER_SILENT; seconds_now() - started < limit;) {
        if (link->unanswered_hellos > 0)
            state = await_bytes(link, HELLO_INTERVAL);
        if (state != TRANSFER_SILENT)
            return state == TRANSFER_MOVED || fail_transfer(link, state);
        if (++link->unanswered_hellos == (int)(PATIENCE / HELLO_INTERVAL) && is_first)
            fprintf(stderr, "refops: the target has not answered yet; waiting up to %g s\n", limit);
        if (!send_frame(link, "hello", &(struct span){(void *)HELLO, sizeof HELLO - 1}, 1))
            return false;
    }
    return fail(link, LINK_HUNG, "it did not answer within %g s", limit);
}

/* A serial port may still hold what the target answered before it was reset. */
static bool is_left_over(const struct link *link)
{
    static const char *const KINDS[] = {"ready", "done", "memory", NULL};
    return word_find(link->kind, KINDS) >= 0;
}

/* Escaped, because a port at the wrong speed gives bytes that would upset a terminal. */
static void show_banner_line(char *line, size_t length)
{
    while (length > 0 && (line[length - 1] == '\n' || line[length - 1] == '\r'))
        line[--length] = '\0';
    print_escaped(stderr, ESCAPE_LINE, line);
    fputc('\n', stderr);
}

/* A board may print as it starts, so the first head may stand anywhere in a line. */
static bool find_first_head(struct link *link, bool shows_banner)
{
    const double started = seconds_now();
    char line[BANNER_LINE_SIZE]; /* its end, if it is longer */
    size_t length = 0;
    for (size_t total = 0; total < MOST_BANNER_BYTES; total++) {
        if (!call_until_heard(link, started, shows_banner))
            return false;
        const char byte = (char)link->arrived[link->next++];
        if (length == sizeof line - 1)
            memmove(line, line + 1, --length);
        line[length++] = (char)(byte ? byte : ' ');
        line[length] = '\0';
        if (byte != '\n')
            continue;
        for (const char *head = line; (head = strstr(head, MARK)); head++) {
            const char *rest = parse_head(link, head);
            if (rest && *rest == '\r')
                return fail(link, LINK_GARBLED, "its link turns \\n into \\r\\n; make it raw");
            if (rest && *rest == '\n' && !is_left_over(link))
                return true;
        }
        if (shows_banner && total < SHOWN_BANNER_BYTES)
            show_banner_line(line, length);
        length = 0;
    }
    return fail(link, LINK_GARBLED, "it sent %d bytes and no frame", MOST_BANNER_BYTES);
}

static bool shell_could_not_run(const struct link *link)
{
    const int status = link->command.status;
    return WIFEXITED(status) && (WEXITSTATUS(status) == 126 || WEXITSTATUS(status) == 127);
}

refops_status link_open(struct link *link, const char *command, double timeout, bool shows_banner,
                        refops_error *error)
{
    memset(link, 0, sizeof *link);
    link->timeout = timeout;
    prepare_crc(link);
    const refops_status status = command_start(&link->command, command, error);
    if (status != REFOPS_OK)
        return status;
    link->is_running = true;

    const bool has_head = find_first_head(link, shows_banner);
    const bool declines = strcmp(link->kind, "declined") == 0;
    const bool refuses = declines || strcmp(link->kind, "error") == 0;
    if (has_head && !refuses && strcmp(link->kind, "backend") != 0)
        link_reject(link);
    if (link->fault || !link_read_text(link))
        return shell_could_not_run(link)
                   ? bad_input(error, "--exec: the shell cannot run %s", command)
                   : error_set(error, REFOPS_BACKEND_ERROR, "before it described itself, %s",
                               link->reason);
    link->unanswered_hellos--;
    if (!refuses)
        return REFOPS_OK;
    link_close(link, NULL);
    return error_set(error, declines ? REFOPS_UNSUPPORTED : REFOPS_BACKEND_ERROR, "%.900s",
                     *link->text ? link->text : "it refused to start, and gave no reason");
}

refops_status link_close(struct link *link, refops_error *error)
{
    if (!link->is_running || !send_frame(link, "bye", NULL, 0))
        return REFOPS_OK;
    link->is_running = false;
    return command_stop(&link->command, EXIT_TIMEOUT)
               ? REFOPS_OK
               : error_set(error, REFOPS_BACKEND_ERROR, "when it was closed, the command %s",
                           link->command.exit_reason);
}
