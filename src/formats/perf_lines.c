/* perf pads its fields and quotes nothing, so each is known by its shape and its neighbours. */
#include "formats/perf_lines.h"

#include <ctype.h>

#include "base/clock.h"

enum {
    MAX_DIGITS = 18,
    ADDRESS_COLUMNS = 16,
    MAX_COMMAND_WORDS = 32,
};

static bool is_blank(uint8_t c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static struct cursor first_bytes(struct cursor text, size_t size)
{
    return cursor_over(text.next, size);
}

static bool ends_with(struct cursor text, const char *end)
{
    return text.left >= strlen(end) &&
           cursor_starts_with(cursor_at(text, text.left - strlen(end)), end);
}

/* Takes what comes before the character, and passes over that. Without one, takes everything. */
static struct cursor take_until(struct cursor *text, char c)
{
    const uint8_t *found = text->left ? memchr(text->next, c, text->left) : NULL;
    struct cursor part = cursor_take(text, found ? (size_t)(found - text->next) : text->left);
    cursor_skip(text, found != NULL);
    return part;
}

struct cursor perf_trim(struct cursor text)
{
    while (text.left && is_blank(*text.next))
        cursor_skip(&text, 1);
    while (text.left && is_blank(text.next[text.left - 1]))
        text.left--;
    return text;
}

struct cursor perf_take_line(struct cursor *text)
{
    size_t size = 0;
    while (size < text->left && text->next[size] != '\n' && text->next[size] != '\r')
        size++;
    struct cursor line = cursor_take(text, size);
    cursor_skip(text, cursor_starts_with(*text, "\r\n") ? 2 : text->left > 0);
    /* Files that were joined keep their byte order marks. */
    return perf_trim(cursor_at(line, cursor_starts_with(line, "\xef\xbb\xbf") ? 3 : 0));
}

struct cursor perf_take_word(struct cursor *line)
{
    while (line->left && is_blank(*line->next))
        cursor_skip(line, 1);
    size_t size = 0;
    while (size < line->left && !is_blank(line->next[size]))
        size++;
    return cursor_take(line, size);
}

bool perf_parse_whole(struct cursor word, int64_t *value)
{
    int64_t sum = 0;
    if (!word.left || word.left > MAX_DIGITS)
        return false;
    for (size_t i = 0; i < word.left; i++) {
        if (!isdigit(word.next[i]))
            return false;
        sum = 10 * sum + (word.next[i] - '0');
    }
    *value = sum;
    return true;
}

static bool parse_hex(struct cursor word, uint64_t *value)
{
    cursor_skip(&word, cursor_starts_with(word, "0x") ? 2 : 0);
    *value = 0;
    for (size_t i = 0; i < word.left; i++) {
        int c = tolower(word.next[i]);
        if (!isxdigit(c))
            return false;
        *value = *value << 4 | (uint64_t)(isdigit(c) ? c - '0' : c - 'a' + 10);
    }
    return word.left && word.left <= ADDRESS_COLUMNS;
}

/* "12.345678:" */
static bool parse_time(struct cursor word, int64_t *time_ns)
{
    int64_t seconds, fraction;
    if (!ends_with(word, ":"))
        return false;
    word.left--;
    if (!perf_parse_whole(take_until(&word, '.'), &seconds) || word.left > 9 ||
        !perf_parse_whole(word, &fraction) || seconds >= INT64_MAX / NS_PER_SECOND)
        return false;
    for (size_t places = word.left; places < 9; places++)
        fraction *= 10;
    *time_ns = seconds * NS_PER_SECOND + fraction;
    return true;
}

/* A task that has just ended has the id -1. */
static bool parse_id(struct cursor word, int64_t *id)
{
    *id = -1;
    return perf_text_is(word, "-1") || perf_parse_whole(word, id);
}

static bool is_cpu(struct cursor word)
{
    int64_t cpu;
    return word.left > 2 && *word.next == '[' && ends_with(word, "]") &&
           parse_id(cursor_over(word.next + 1, word.left - 2), &cpu);
}

/* A command can end in a number, so a lone id counts only before a time. */
static bool parse_from_ids(struct cursor line, bool needs_time, struct perf_header *header)
{
    struct cursor ids = perf_take_word(&line);
    bool has_pid = ids.left && memchr(ids.next, '/', ids.left);
    header->pid = header->time_ns = header->period = -1;
    if ((has_pid && !parse_id(take_until(&ids, '/'), &header->pid)) || !parse_id(ids, &header->tid))
        return false;
    struct cursor after = line;
    if (is_cpu(perf_take_word(&after)))
        line = after;
    after = line;
    if (parse_time(perf_take_word(&after), &header->time_ns))
        line = after;
    else if (needs_time || !has_pid)
        return false;

    /* Without an event after it, a number can also be the address. */
    after = line;
    int64_t period;
    bool has_number = perf_parse_whole(perf_take_word(&after), &period);
    struct cursor rest = has_number ? after : line, event = perf_take_word(&rest);
    header->event = first_bytes(event, 0);
    if (has_number && (!event.left || ends_with(event, ":"))) {
        header->period = period;
        line = after;
    }
    if (ends_with(event, ":") && !cursor_starts_with(event, "PERF_RECORD_")) {
        header->event = first_bytes(event, event.left - 1);
        line = rest;
    }
    header->rest = line;
    return true;
}

bool perf_parse_header(struct cursor line, struct perf_header *header)
{
    for (int needs_time = 1; needs_time >= 0; needs_time--) {
        struct cursor rest = line;
        for (size_t words = 0; rest.left && words < MAX_COMMAND_WORDS; words++) {
            if (parse_from_ids(rest, needs_time, header)) {
                header->command = perf_trim(first_bytes(line, line.left - rest.left));
                return true;
            }
            perf_take_word(&rest);
        }
    }
    return false;
}

/* Both a symbol and a file's name can hold parentheses. */
static struct cursor take_file(struct cursor *line)
{
    size_t depth = 0;
    for (size_t at = ends_with(*line, ")") ? line->left : 0; at-- > 1;) {
        depth += line->next[at] == ')';
        if (line->next[at] != '(' || --depth)
            continue;
        if (!is_blank(line->next[at - 1]))
            break;
        struct cursor file = cursor_over(line->next + at + 1, line->left - at - 2);
        line->left = at;
        return file;
    }
    return first_bytes(*line, 0);
}

static struct cursor without_offset(struct cursor symbol)
{
    const uint8_t *plus = symbol.left ? memrchr(symbol.next, '+', symbol.left) : NULL;
    size_t size = plus ? (size_t)(plus - symbol.next) : 0;
    uint64_t offset;
    return size && cursor_starts_with(cursor_at(symbol, size), "+0x") &&
                   parse_hex(cursor_at(symbol, size + 1), &offset)
               ? first_bytes(symbol, size)
               : symbol;
}

bool perf_parse_place(struct cursor line, struct perf_place *place)
{
    if (!parse_hex(perf_take_word(&line), &place->address))
        return false;
    place->file = without_offset(take_file(&line));
    place->symbol = without_offset(perf_trim(line));
    return true;
}

/* Other fields, such as a tracepoint's, can come first. The address is padded to its full width. */
bool perf_parse_last_place(struct cursor rest, struct perf_place *place)
{
    struct cursor start = rest;
    bool is_padded = false;
    for (struct cursor left = rest; left.left;) {
        struct cursor before = left;
        uint64_t address;
        if (parse_hex(perf_take_word(&left), &address) &&
            before.left - left.left > ADDRESS_COLUMNS) {
            start = before;
            is_padded = true;
        }
    }
    return perf_parse_place(start, place) && (is_padded || place->file.left);
}

bool perf_parse_source(struct cursor line, struct perf_source *source)
{
    *source = (struct perf_source){ .is_inlined = ends_with(line, " (inlined)") };
    line.left -= source->is_inlined ? strlen(" (inlined)") : 0;
    if (ends_with(line, "]"))
        return true;
    const uint8_t *colon = line.left ? memrchr(line.next, ':', line.left) : NULL;
    int64_t number;
    if (!colon || !perf_parse_whole(cursor_at(line, (size_t)(colon - line.next) + 1), &number) ||
        number > UINT32_MAX)
        return false;
    source->file = first_bytes(line, (size_t)(colon - line.next));
    source->line = (uint32_t)number;
    return true;
}

bool perf_parse_mapping(struct cursor rest, struct perf_mapping *mapping)
{
    if (!cursor_starts_with(perf_take_word(&rest), "PERF_RECORD_MMAP"))
        return false;
    take_until(&rest, '[');
    struct cursor range = take_until(&rest, ']');
    perf_take_word(&rest); /* the colon */
    perf_take_word(&rest); /* the permissions */
    mapping->file = perf_trim(rest);
    return parse_hex(take_until(&range, '('), &mapping->start) &&
           parse_hex(take_until(&range, ')'), &mapping->size) &&
           perf_text_is(perf_take_word(&range), "@") &&
           parse_hex(perf_take_word(&range), &mapping->file_offset);
}
