/* Knows no language: a function is found by its name, and ends where its indentation does. */
#include "annotate/source_file.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#include "base/cursor.h"
#include "base/text.h"

enum {
    MAX_FILE_BYTES = 32 << 20,
    MAX_LINE_BYTES = 400,
    TAB_COLUMNS = 4,
    MAX_HEAD_LINES = 12,      /* between a function's name and its first statement */
    MAX_DECORATOR_LINES = 80, /* between its first decorator and its name */
    MAX_WHOLE_LINES = 200,
    CONTEXT_LINES = 3,
};

int source_file_load(struct source_file *file, int fd)
{
    struct buffer *text = &file->text;
    for (ssize_t got = 1; got;) {
        vec_reserve(text, 1 << 16);
        got = read(fd, text->items + text->len, 1 << 16);
        if (got < 0)
            return -1;
        text->len += (size_t)got;
        if (text->len > MAX_FILE_BYTES || memchr(text->items + text->len - got, 0, (size_t)got)) {
            errno = text->len > MAX_FILE_BYTES ? EFBIG : EILSEQ;
            return -1;
        }
    }
    size_t start = text_starts_with(buffer_text(text), "\xef\xbb\xbf") ? 3 : 0;
    char newline = strchr(buffer_text(text), '\n') ? '\n' : '\r';
    for (size_t at = start; at < text->len; at++)
        if (at == start || text->items[at - 1] == newline)
            vec_push(&file->line_starts, (uint32_t)at);
    vec_push(&file->line_starts, (uint32_t)text->len);
    return 0;
}

void source_file_free(struct source_file *file)
{
    buffer_free(&file->text);
    vec_free(&file->line_starts);
}

static uint32_t line_count(const struct source_file *file)
{
    return (uint32_t)file->line_starts.len - 1;
}

/* Without the space at its end. Empty outside the file. */
static struct cursor line_at(const struct source_file *file, uint32_t line)
{
    if (!line || line > line_count(file))
        return cursor_over("", 0);
    const uint32_t *start = &file->line_starts.items[line - 1];
    struct cursor text = cursor_over(file->text.items + start[0], start[1] - start[0]);
    while (text.left && isspace(text.next[text.left - 1]))
        text.left--;
    return text;
}

static size_t indent_of(struct cursor line)
{
    size_t size = 0;
    while (size < line.left && isspace(line.next[size]))
        size++;
    return size;
}

static bool begins_with(struct cursor line, const char *text)
{
    return cursor_starts_with(cursor_at(line, indent_of(line)), text);
}

void source_file_add_line(const struct source_file *file, uint32_t line, struct buffer *out)
{
    struct cursor text = line_at(file, line);
    AUTO(buffer_free) struct buffer spaced = { 0 };
    for (size_t i = 0; i < MIN(text.left, MAX_LINE_BYTES); i++) {
        if (text.next[i] == '\t')
            buffer_printf(&spaced, "%*s", (int)(TAB_COLUMNS - spaced.len % TAB_COLUMNS), "");
        else
            buffer_add_char(&spaced, (char)text.next[i]);
    }
    buffer_add_text(&spaced, text.left > MAX_LINE_BYTES ? "..." : "");
    text_add_clean(out, buffer_text(&spaced), spaced.len);
}

bool source_file_has_lines(const struct source_file *file, const struct listing *listing)
{
    /* A module starts on its first line, whatever is there. */
    vec_for_each(each, &listing->lines)
        if (each->line > line_count(file) || (each->line > 1 && !line_at(file, each->line).left))
            return false;
    return true;
}

static bool is_word_byte(uint8_t c)
{
    return isalnum(c) || c == '_' || c >= 0x80;
}

/* The last word of the name. Empty for those that a compiler or a runtime made up. */
static struct cursor own_word(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_string(profile, frame->function);
    size_t end = strcspn(name, "?"), start = end; /* --argument adds "?key=value" */
    while (start && is_word_byte((uint8_t)name[start - 1]))
        start--;
    /* As "main.func1" and "parse.isra.0" are, but not "crc32". */
    bool is_numbered = !kind_is_runtime(frame->kind) && start && isdigit((uint8_t)name[end - 1]);
    bool is_made_up =
        is_numbered || memchr(name, ' ', end) || strchr(name, '$') || strstr(name, "__ANON__");
    return cursor_over(name + start, is_made_up ? 0 : end - start);
}

/* Some languages ignore case. */
static bool has_word(struct cursor line, struct cursor word)
{
    for (size_t at = 0, end = word.left; end <= MIN(line.left, MAX_LINE_BYTES); at++, end++)
        if (strncasecmp((const char *)line.next + at, (const char *)word.next, word.left) == 0 &&
            (!at || !is_word_byte(line.next[at - 1])) &&
            (end == line.left || !is_word_byte(line.next[end])))
            return true;
    return false;
}

static bool starts_at_name(uint32_t kind)
{
#define ENDING(text)
#define STARTS_AT_NAME(exact) kind == (exact) ||
    return
#include "annotate/sources.def"
        false;
#undef STARTS_AT_NAME
#undef ENDING
}

/* The line with the function's name, or 0. */
static uint32_t find_name(const struct source_file *file, struct cursor word,
                          const struct listing *listing)
{
    uint32_t start = listing->frame->start_line;
    if (start > line_count(file))
        return 0;
    if (begins_with(line_at(file, start), "@") || begins_with(line_at(file, start), "#[")) {
        for (uint32_t line = start; line < start + MAX_DECORATOR_LINES; line++)
            if (!begins_with(line_at(file, line), "@") && has_word(line_at(file, line), word))
                return line;
    }
    uint32_t reach = !start                                 ? UINT32_MAX
                     : starts_at_name(listing->frame->kind) ? 0
                                                            : MAX_HEAD_LINES;
    uint32_t from = MIN(start ?: listing_first_line(listing), line_count(file));
    for (uint32_t line = from; line && from - line <= reach; line--)
        if (has_word(line_at(file, line), word))
            return line;
    return 0;
}

bool source_file_may_define(const struct source_file *file, const struct profile *profile,
                            const struct listing *listing, bool predates_build)
{
    struct cursor word = own_word(profile, listing->frame);
    if (!word.left || find_name(file, word, listing))
        return true;
    /* A program that was copied or stripped after an edit only seems newer than its source. */
    for (uint32_t line = 1; predates_build && line <= line_count(file); line++)
        if (has_word(line_at(file, line), word))
            return false;
    return predates_build;
}

/* The last line that is indented more deeply than the head, or the one that closes the block. */
static uint32_t find_end(const struct source_file *file, uint32_t head, uint32_t last_sampled)
{
    size_t indent = indent_of(line_at(file, head));
    uint32_t end = last_sampled;
    if (end > head && indent_of(line_at(file, end)) <= indent &&
        begins_with(line_at(file, end), "}"))
        return end;
    for (uint32_t line = end + 1; line <= line_count(file); line++) {
        struct cursor text = line_at(file, line);
        if (!text.left || begins_with(text, "#"))
            continue;
        if (indent_of(text) <= indent && !begins_with(text, "{"))
            return indent_of(text) == indent && (begins_with(text, "}") || begins_with(text, "end"))
                       ? line
                       : end;
        end = line;
    }
    return end;
}

void source_file_choose_lines(const struct source_file *file, const struct profile *profile,
                              const struct listing *listing, vec_u32 *lines)
{
    uint32_t first = listing_first_line(listing), start = listing->frame->start_line;
    uint32_t last = listing->lines.items[listing->lines.len - 1].line;
    struct cursor word = own_word(profile, listing->frame);
    uint32_t head = word.left ? find_name(file, word, listing) : 0;
    if (head && MIN(head, start ?: head) <= first) {
        first = MIN(head, start ?: head);
        last = find_end(file, head, MAX(head, last));
    } else {
        head = 0;
        first = first > CONTEXT_LINES ? first - CONTEXT_LINES : 1;
        last = MIN(last + CONTEXT_LINES, line_count(file));
    }

    bool is_whole = head && last - first < MAX_WHOLE_LINES;
    for (uint32_t line = first; line <= last; line++) {
        bool is_near = is_whole || line == head;
        for (uint32_t near = line - MIN(line - 1, CONTEXT_LINES);
             !is_near && near <= line + CONTEXT_LINES; near++)
            is_near = listing_cost_of(listing, near);
        if (is_near)
            vec_push(lines, line);
    }
}
