#include "run/remote.h"

#include "core/error.h"
#include "run/remote_call.h"

#include <stdlib.h>
#include <string.h>

struct remote {
    const struct backend *backend;
    struct link link;
    struct remote_call call;
    bool is_ready; /* for that call, so that another run need not describe it again */
};

refops_status remote_open(struct remote **remote, const struct backend *backend,
                          const struct remote_settings *settings, refops_error *error)
{
    struct remote *made = *remote = calloc(1, sizeof *made);
    if (!made)
        return no_memory(error, "the link");
    made->backend = backend;
    refops_status status =
        link_open(&made->link, settings->command, settings->timeout, false, error);
    if (status == REFOPS_OK && strcmp(made->link.text, settings->description) != 0)
        status = error_set(error, REFOPS_BACKEND_ERROR,
                           "it describes another backend than when it was first started");
    if (status != REFOPS_OK) {
        remote_close(made, NULL);
        *remote = NULL;
    }
    return status;
}

refops_status remote_close(struct remote *remote, refops_error *error)
{
    const refops_status status = link_close(&remote->link, error);
    free(remote->call.text);
    free(remote);
    return status;
}

static refops_status report_fault(const struct link *link, struct outcome *outcome)
{
    const enum outcome_kind kind = link->fault == LINK_DIED   ? OUTCOME_CRASH
                                   : link->fault == LINK_HUNG ? OUTCOME_HANG
                                                              : OUTCOME_ERROR;
    if (*link->quote)
        outcome_set(outcome, kind, "%s" QUOTE_FOLLOWS "%s", link->reason, link->quote);
    else
        outcome_set(outcome, kind, "%s", link->reason);
    return REFOPS_OK;
}

static bool is_answer(const struct link *link, const char *kind)
{
    return strcmp(link->kind, kind) == 0;
}

/* Any answer but the one that was hoped for. */
static refops_status take_objection(struct remote *remote, struct outcome *outcome,
                                    refops_error *error)
{
    struct link *link = &remote->link;
    remote->is_ready = false;
    if (!link->fault && !is_answer(link, "declined") && !is_answer(link, "error") &&
        !is_answer(link, "memory"))
        link_reject(link);
    if (link->fault || !link_read_text(link))
        return report_fault(link, outcome);
    char *text = link->text;
    for (size_t length = strlen(text); length > 0 && text[length - 1] == '\n';)
        text[--length] = '\0';
    if (is_answer(link, "memory")) {
        outcome_set(outcome, OUTCOME_MEMORY, "%s", *text ? text : "it reported a fault of memory");
        return REFOPS_OK;
    }
    const refops_status status =
        is_answer(link, "declined") ? REFOPS_UNSUPPORTED : REFOPS_BACKEND_ERROR;
    return error_set(error, status, "%.1000s", *text ? text : "it gave no reason");
}

refops_status remote_ask(struct remote *remote, size_t algorithm, const struct problem *problem,
                         const refops_call *call, struct outcome *outcome, refops_error *error)
{
    struct link *link = &remote->link;
    char *last = remote->call.text;
    const refops_status status = remote_call_make(&remote->call, remote->backend, algorithm,
                                                  problem, call, &RUNS[outcome->run], error);
    char *text = remote->call.text;
    remote->is_ready = remote->is_ready && status == REFOPS_OK && strcmp(last, text) == 0;
    free(last);
    if (status != REFOPS_OK || remote->is_ready)
        return status;
    remote->is_ready = link_request(link, "call", &(struct span){text, strlen(text)}, 1) &&
                       is_answer(link, "ready") && link_read_text(link);
    return remote->is_ready ? REFOPS_OK : take_objection(remote, outcome, error);
}

refops_status remote_run(struct remote *remote, size_t algorithm, const struct problem *problem,
                         const refops_call *call, struct outcome *outcome, refops_error *error)
{
    struct link *link = &remote->link;
    const refops_status status = remote_ask(remote, algorithm, problem, call, outcome, error);
    if (!remote->is_ready)
        return status;
    const bool is_done = link_request(link, "run", remote->call.sent, remote->call.sent_count) &&
                         is_answer(link, "done") &&
                         link_read_parts(link, remote->call.outputs, remote->call.output_count);
    return is_done ? REFOPS_OK : take_objection(remote, outcome, error);
}
