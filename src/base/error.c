/* Formats error messages. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_va(struct error *err, const char *format, va_list args)
{
    size_t used = strlen(err->message);
    vsnprintf(err->message + used, sizeof(err->message) - used, format, args);
}

__attribute__((format(printf, 2, 3))) static void append(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append_va(err, format, args);
    va_end(args);
}

void error_format(struct error *err, const char *format, ...)
{
    struct error fresh = { 0 };
    va_list args;
    va_start(args, format);
    append_va(&fresh, format, args);
    va_end(args);
    *err = fresh;
}

void error_format_errno(struct error *err, const char *format, ...)
{
    struct error fresh = { .errno_value = errno };
    va_list args;
    va_start(args, format);
    append_va(&fresh, format, args);
    va_end(args);
    append(&fresh, ": %s", strerror(fresh.errno_value));
    *err = fresh;
}

void error_format_prefix(struct error *err, const char *format, ...)
{
    struct error fresh = { .errno_value = err->errno_value };
    va_list args;
    va_start(args, format);
    append_va(&fresh, format, args);
    va_end(args);
    append(&fresh, ": %s", err->message);
    *err = fresh;
}

void error_format_remedy(struct error *err, const char *format, ...)
{
    append(err, "; ");
    va_list args;
    va_start(args, format);
    append_va(err, format, args);
    va_end(args);
}
