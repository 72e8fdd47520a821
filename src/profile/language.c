/* Builds the table of languages, and applies a row to a path. */
#include "profile/language.h"

#include <fnmatch.h>

#include "base/text.h"

#define LANGUAGE(constant, stored_id, ...) \
    _Static_assert((constant) == (stored_id), "the rows follow the order of their ids");
#include "profile/languages.def"
#undef LANGUAGE

static const struct language languages[] = {
#define LANGUAGE(constant, stored_id, ...) { __VA_ARGS__ },
#include "profile/languages.def"
#undef LANGUAGE
};

static const struct language unknown_language = {
    .name = "unknown",
    .title = "Unknown language",
    .level = LEVEL_RUNTIME,
    .colours = { .light = { 0xc9bda8, 0xdad0bf }, .dark = { 0xb0a48f, 0xc2b8a6 } },
};

const struct language *language_of(uint32_t kind)
{
    return kind < FRAME_KIND_COUNT ? &languages[kind] : &unknown_language;
}

const char *language_source_ending(const struct language *language, const char *path, size_t size)
{
    for (size_t i = 0; i < ARRAY_LEN(language->source_endings); i++) {
        const char *ending = language->source_endings[i];
        if (ending && text_has_suffix(path, size, ending))
            return ending;
    }
    return NULL;
}

enum frame_kind kind_of_source(const char *path, size_t size)
{
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        if (language_source_ending(&languages[kind], path, size))
            return kind;
    return FRAME_NATIVE;
}

void language_add_module(const struct language *language, const char *file, struct buffer *out)
{
    size_t size = strlen(file);
    const char *ending = language->package_file && text_ends_with(file, language->package_file)
                             ? language->package_file
                             : language_source_ending(language, file, size);
    size -= ending ? strlen(ending) : 0;
    for (size_t i = *file == '/'; i < size; i++) {
        if (file[i] == '/' && language->module_separator)
            buffer_add_text(out, language->module_separator);
        else
            buffer_add_char(out, file[i]);
    }
}

static bool matches(const char *pattern, const char *path)
{
    return pattern && fnmatch(pattern, path, 0) == 0;
}

bool language_is_standard(const struct language *language, const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(language->standard_paths); i++)
        if (matches(language->standard_paths[i], path))
            return !matches(language->third_party_paths, path);
    return false;
}
