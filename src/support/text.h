/* Building text from pieces. */
#ifndef REFOPS_SUPPORT_TEXT_H
#define REFOPS_SUPPORT_TEXT_H

#include <stdarg.h>
#include <stddef.h>

/* These add to the text that is there, as far as there is room. */
__attribute__((format(printf, 3, 4))) void text_append(char *text, size_t size, const char *format,
                                                       ...);
__attribute__((format(printf, 3, 0))) void text_append_list(char *text, size_t size,
                                                            const char *format, va_list arguments);

/* Each word and a space after it, to be freed; NULL if out of memory. */
char *text_of_words(int count, char *const *words);

#endif
