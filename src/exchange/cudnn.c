/* The log is read word by word, so that neither indentation nor wrapping matters:
 *
 *     I! CuDNN (v91900 56) function cudnnPoolingForward() called:
 *     i!     poolingDesc: type=cudnnPoolingDescriptor_t:              opens a descriptor
 *     i!         windowDimA: type=int; val=[3,2];                     is one of its fields
 *     i! Time: ...                                                    ends the call
 */
#include "exchange/cudnn.h"

#include "case/words.h"
#include "core/integer.h"

#include <stdlib.h>
#include <string.h>

/* The field that has this name in some descriptor, or -1. */
static int field_named(const char *name)
{
    static const char *const OTHER_NAMES[] = {"type",      "computeType", "windowDimA", "paddingA",
                                              "lowerPadA", "reluNanOpt",  "alpha1",     NULL};
    static const enum cudnn_field FIELDS[] = {CUDNN_TYPE, CUDNN_TYPE, CUDNN_SIZES, CUDNN_PADS,
                                              CUDNN_PADS, CUDNN_NAN,  CUDNN_ALPHA};
    const int other = word_find(name, OTHER_NAMES);
    return other >= 0 ? (int)FIELDS[other] : word_find(name, CUDNN_FIELD_NAMES);
}

void cudnn_finish(struct import *import, struct cudnn_call *call)
{
    if (!call->function[0])
        return;
    import->place = call->place;
    cudnn_call_add(import, call);
    *call = (struct cudnn_call){.version = call->version};
}

static void copy_until(char *to, const char *from, const char *stops)
{
    const size_t length = (size_t)min64((int64_t)strcspn(from, stops), CUDNN_TEXT_SIZE - 1);
    memcpy(to, from, length);
    to[length] = '\0';
}

static void open_descriptor(struct cudnn_call *call, const char *type)
{
    /* The graph API states a convolution when it finalises its descriptor. */
    if (call->count == 0 && strcmp(call->function, "cudnnBackendFinalize") == 0)
        copy_until(call->function, type, ":");
    else if (call->count < CUDNN_MOST_DESCRIPTORS)
        call->count++;
    else
        call->is_garbled = true;
}

static void take_value(struct cudnn_call *call, const char *value)
{
    const int field = field_named(call->name);
    call->awaits_value = false;
    if (field < 0 || (field < CUDNN_ALPHA && call->count == 0))
        return;
    struct cudnn_fields *owner =
        field < CUDNN_ALPHA ? &call->descriptors[call->count - 1] : &call->arguments;
    /* An enumerator has its number after it, and any other value has a semicolon. */
    const bool is_whole = word_starts(value, "CUDNN_") || strchr(value, ';');
    call->is_garbled |= owner->text[field][0] || !is_whole || strlen(value) >= CUDNN_TEXT_SIZE;
    copy_until(owner->text[field], value, ";");
}

static void take_word(struct cudnn_call *call, const char *word)
{
    if (word_starts(word, "type=")) {
        call->is_garbled |= call->awaits_value;
        call->awaits_value = !word_ends(word, ":") && strcmp(call->name, "handle") != 0;
        if (word_ends(word, "Descriptor_t:") || word_ends(word, "_DESCRIPTOR:"))
            open_descriptor(call, word + strlen("type="));
    } else if (word_starts(word, "val=")) {
        take_value(call, word + strlen("val="));
    } else if (word_ends(word, ":") && !call->awaits_value) {
        copy_until(call->name, word, ":");
    }
}

void cudnn_read(struct import *import, struct cudnn_call *call, int count, char *const *words,
                int64_t place)
{
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        if (i > 0 && word[0] == 'v' && word_equals(words[i - 1], "cudnn")) {
            cudnn_finish(import, call);
            call->version = strtoll(word + 1, NULL, 10);
        } else if (i > 0 && strcmp(words[i - 1], "function") == 0 && word_starts(word, "cudnn")) {
            cudnn_finish(import, call);
            copy_until(call->function, word, "(");
            call->place = place;
        } else if (strcmp(word, "Time:") == 0) {
            cudnn_finish(import, call);
        } else if (call->function[0]) {
            take_word(call, word);
        }
    }
}
