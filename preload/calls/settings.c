/* Matches names here, with the system's PCRE2, so that the program never waits for an answer. */
#include "calls/settings.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <dlfcn.h>
#include <pcre2.h>
#include <stdio.h>

#include "calls/records.h"

struct settings settings;

static char texts[PYTHON_COUNTS_SETTINGS_SIZE];
static struct pattern {
    pcre2_code *code;
    bool names_file;
} patterns[PYTHON_COUNTS_MAX_PATTERNS];
static size_t pattern_count;

static struct {
    __typeof__(pcre2_compile) *compile;
    __typeof__(pcre2_match) *match;
    pcre2_match_data *result;
} pcre;

/* Only a Python process pays for loading it, and its symbols stay out of the program's sight. */
static bool load_pcre(void)
{
    void *library = dlopen("libpcre2-8.so.0", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return false;
    __typeof__(pcre2_match_data_create) *create = dlsym(library, "pcre2_match_data_create_8");
    pcre.compile = dlsym(library, "pcre2_compile_8");
    pcre.match = dlsym(library, "pcre2_match_8");
    pcre.result = create && pcre.compile && pcre.match ? create(1, NULL) : NULL;
    return pcre.result;
}

static bool add_pattern(const char *text)
{
    int failure;
    PCRE2_SIZE offset;
    struct pattern *pattern = &patterns[pattern_count++];
    pattern->code =
        pcre.compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &failure, &offset, NULL);
    pattern->names_file = strstr(text, "\\(") || strstr(text, ".py") || strchr(text, '/');
    return pattern->code;
}

bool settings_read(void)
{
    for (size_t at = 0, size; (size = strlen(shared->settings + at)); at += size + 1)
        memcpy(texts + at, shared->settings + at, size);
    bool is_usable = load_pcre();
    for (const char *next = texts; *next && is_usable; next += strlen(next) + 1) {
        if (*next == PYTHON_SETTING_PATTERN)
            is_usable = add_pattern(next + 1);
        else if (*next == PYTHON_SETTING_FUNCTION)
            settings.arguments[settings.argument_count].function = next + 1;
        else if (*next == PYTHON_SETTING_PARAMETER)
            settings.arguments[settings.argument_count++].parameter = next + 1;
        else if (*next == PYTHON_SETTING_VARIABLE)
            settings.variables[settings.variable_count++] = next + 1;
    }
    if (!is_usable)
        records_note_fault(PYTHON_FAULT_NO_PCRE2);
    return is_usable;
}

static bool matches(const struct pattern *pattern, const char *text)
{
    return pcre.match(pattern->code, (PCRE2_SPTR)text, strlen(text), 0, 0, pcre.result, NULL) >= 0;
}

/* Which end of the path a frame shows depends on the module's package, so each is tried. */
static bool matches_frame(const struct pattern *pattern, const char *name, const char *path)
{
    static char frame[2 * PYTHON_PIECE_SIZE + sizeof(" ()")];
    for (const char *file = path;; file++) {
        snprintf(frame, sizeof(frame), "%s (%s)", name, file);
        if (matches(pattern, frame))
            return true;
        if (!(file = strchr(file, '/')))
            return false;
    }
}

static bool matches_function(const struct pattern *pattern, const char *name, const char *path)
{
    return matches(pattern, name) ||
           (pattern->names_file && path && matches_frame(pattern, name, path));
}

static const char *bare_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

bool settings_choose(const char *name, const char *path)
{
    const char *bare = bare_name(name);
    bool is_chosen = false;
    for (size_t i = 0; i < pattern_count; i++) {
        if (is_chosen && shared->has_matched[i])
            continue;
        if (matches_function(&patterns[i], name, path) ||
            (bare != name && matches_function(&patterns[i], bare, path))) {
            is_chosen = true;
            shared->has_matched[i] = true;
        }
    }
    return is_chosen;
}

bool settings_argument_fits(size_t index, const char *name)
{
    /* Before 3.11, code has only its bare name. */
    const char *wanted = settings.arguments[index].function;
    if (layout.minor < 11)
        wanted = bare_name(wanted);
    size_t length = strlen(name), wanted_length = strlen(wanted);
    if (length < wanted_length)
        return false;
    const char *end = name + length - wanted_length;
    return strcmp(end, wanted) == 0 && (end == name || end[-1] == '.');
}
