/* What is known of each kind of frame. The rows are in languages.def. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

enum frame_kind {
#define LANGUAGE(constant, ...) constant,
#include "profile/languages.def"
#undef LANGUAGE
    FRAME_KIND_COUNT
};

/* How far from the machine the code is, the farthest first. */
enum code_level {
    /* Source that a runtime runs. Its frames are spelled with their file, and hide the runtime's.
     */
    LEVEL_RUNTIME,
    LEVEL_GENERATED, /* machine code that a process made, and named itself */
    LEVEL_NATIVE,
    LEVEL_KERNEL,
    LEVEL_NONE, /* no code */
};

/* For each theme, the two ends of a range of shades, as 0xRRGGBB. */
struct colours {
    uint32_t light[2], dark[2];
};

/* Only the first four fields are required. Lists end at a NULL. */
struct language {
    const char *name;  /* for programs, and the word of --frames */
    const char *title; /* for people */
    enum code_level level;
    struct colours colours;

    const char *suffix;         /* follows every function's name */
    const char *foreign_suffix; /* marks its functions in other tools' text, and stays their name */

    /* These tell a runtime's frames in a profile that does not state kinds. */
    const char *source_endings[4];
    bool has_pseudo_files; /* such as "<string>" */

    /* These turn a source file's path into its module's name. */
    const char *module_separator; /* replaces "/" */
    const char *package_file;     /* the end of a path that stands for its folder */
    const char *built_in_prefix;  /* starts a pseudo file that holds a module's name */

    /* Shell patterns, in which "*" also matches "/". */
    const char *standard_paths[8];
    const char *third_party_paths; /* those among them that are not standard after all */

    const char *importer_prefix; /* starts the source files of the code that loads modules */
};

/* Any number is safe. One that a later release stored gives a runtime that is called "unknown". */
const struct language *language_of(uint32_t kind);

static inline bool kind_is_runtime(uint32_t kind)
{
    return language_of(kind)->level == LEVEL_RUNTIME;
}

/* The kind whose source files end so, or else FRAME_NATIVE. */
enum frame_kind kind_of_source(const char *path, size_t size);
/* The ending by which the path is one of the language's source files, or NULL. */
const char *language_source_ending(const struct language *language, const char *path, size_t size);
/* Appends the module that a source file holds, such as "shop.cart". */
void language_add_module(const struct language *language, const char *file, struct buffer *out);
bool language_is_standard(const struct language *language, const char *path);
