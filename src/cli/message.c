/* Writes messages and the progress line. */
#include "cli/message.h"

#include <stdarg.h>
#include <sys/ioctl.h>

#include "base/scope.h"
#include "base/text.h"

static bool progress_is_shown;

static void format_clean(struct buffer *line, const char *format, va_list args)
{
    char text[4096];
    vsnprintf(text, sizeof(text), format, args);
    text_add_clean(line, text, strlen(text));
}

void message_print(const char *format, ...)
{
    AUTO(buffer_free) struct buffer line = { 0 };
    va_list args;
    va_start(args, format);
    format_clean(&line, format, args);
    va_end(args);
    message_clear_progress();
    fprintf(stderr, "hotwalk: %s\n", buffer_text(&line));
}

void message_progress(const char *format, ...)
{
    struct winsize window;
    const char *terminal = getenv("TERM");
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) < 0 ||
        (terminal && strcmp(terminal, "dumb") == 0))
        return;
    AUTO(buffer_free) struct buffer line = { 0 };
    va_list args;
    va_start(args, format);
    format_clean(&line, format, args);
    va_end(args);

    /* A line that wraps could not be rewritten. No character is wider than its bytes are many. */
    size_t columns = window.ws_col ? window.ws_col : 80;
    while (line.len >= columns || !text_is_clean(line.items, line.len))
        line.len--;
    fprintf(stderr, "\r%s\033[K\r", buffer_text(&line));
    progress_is_shown = true;
}

void message_clear_progress(void)
{
    if (progress_is_shown)
        fputs("\r\033[K", stderr);
    progress_is_shown = false;
}
