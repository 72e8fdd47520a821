/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of a walk through Perl, and the reading of its subs' and statements' texts. */
#pragma once

#include "runtime/perl/abi.h"
#include "runtime/texts.h"

enum {
    PERL_FILE_GLOB_PREFIX_SIZE = 2, /* "_<" */
};

struct perl_walk {
    __u64 next_stack, stack_type;
    __u64 contexts, context_count; /* of the current stack; the count is of those that are left */
    __u64 statement;               /* where the next frame is */
    __u64 ends_loop;               /* the frames so far run in a loop of their own */
    __u64 code, code_name, code_path; /* the last sub, its name's key, and its file's address */
    __u64 package, package_name;      /* that sub's, and its key */
    __u64 outer_interpreter;          /* whose frames come next, or 0 */
};

_Static_assert(sizeof(struct perl_walk) <= WALK_OWN_WORDS * sizeof(__u64), "it fits");

#define perl_walk_of(walk) ((struct perl_walk *)(walk)->own)
#define perl_layout_of(walk) ((const struct perl_layout *)(walk)->process.interpreter.layout)

/* Copies a value's head. Returns its type, or 0. */
static __always_inline __u32 perl_read_value(struct capture *capture, struct walk *walk,
                                             __u64 value)
{
    return may_be_pointer(value) &&
                   !walk_read(capture, walk, value, PERL_VALUE_DATA + sizeof(__u64))
               ? walk_field(walk, __u32, PERL_VALUE_FLAGS) & PERL_TYPE_MASK
               : 0;
}

/* Copies the body of the glob at `cursor`. Returns 0 if it could. */
DEFINE_WALK_STEP(perl_read_glob)
{
    return perl_read_value(capture, walk, walk->cursor) != PERL_TYPE_GLOB ||
           walk_read(capture, walk, walk_field(walk, __u64, PERL_VALUE_BODY),
                     PERL_GLOB_PACKAGE + sizeof(__u64));
}

/* Sets `package_name`, to 0 for a package that has lost its name. Returns 0 if it could. */
DEFINE_WALK_STEP(perl_name_package)
{
    struct perl_walk *perl = perl_walk_of(walk);
    perl->package_name = 0;
    if (perl_read_value(capture, walk, perl->package) != PERL_TYPE_HASH)
        return perl->package != 0;
    if (!(walk_field(walk, __u32, PERL_VALUE_FLAGS) & PERL_HASH_HAS_NAME_PART))
        return 0;
    __u64 body = walk_field(walk, __u64, PERL_VALUE_BODY);
    __u64 part = body + perl_layout_of(walk)->hash_name_part;
    if (part == body)
        part = walk_field(walk, __u64, PERL_VALUE_DATA) +
               (read_word(capture, body + PERL_HASH_LAST_BUCKET) + 1) * sizeof(__u64);
    if (walk_read(capture, walk, part, PERL_NAME_PART_COUNT + sizeof(__u32)))
        return 1;
    /* A package with aliases has an array of names. */
    __u64 name = walk_field(walk, __u64, 0);
    if (name && walk_field(walk, __u32, PERL_NAME_PART_COUNT))
        name = read_word(capture, name);
    if (name)
        perl->package_name = text_key(capture, walk, name + PERL_KEY_TEXT);
    return name && !perl->package_name;
}

/* Describes the sub at `code`. Returns 0 if it could. */
DEFINE_WALK_STEP(perl_name_code)
{
    struct perl_walk *perl = perl_walk_of(walk);
    __u32 type = perl_read_value(capture, walk, perl->code);
    if ((type != PERL_TYPE_CODE && type != PERL_TYPE_FORMAT) ||
        walk_read(capture, walk, walk_field(walk, __u64, PERL_VALUE_BODY),
                  PERL_CODE_FLAGS + sizeof(__u32)))
        return 1;
    __u32 flags = walk_field(walk, __u32, PERL_CODE_FLAGS);
    __u64 name = walk_field(walk, __u64, PERL_CODE_GLOB);
    __u64 package = flags & PERL_CODE_IS_LEXICAL ? 0 : walk_field(walk, __u64, PERL_CODE_PACKAGE);
    perl->code_path = walk_field(walk, __u64, PERL_CODE_PATH);
    if (name && !(flags & PERL_CODE_IS_NAMED)) {
        walk->cursor = name;
        if (run_step(capture, perl_read_glob))
            return 1;
        name = walk_field(walk, __u64, PERL_GLOB_NAME);
        package = flags & PERL_CODE_IS_LEXICAL ? 0 : walk_field(walk, __u64, PERL_GLOB_PACKAGE);
    }
    if (package != perl->package) {
        perl->package = package;
        if (run_step(capture, perl_name_package))
            return 1;
    }
    perl->code_name = name ? text_key(capture, walk, name + PERL_KEY_TEXT) : 0;
    return name && !perl->code_name;
}

/* Gives `entry` the file and the line of `statement`. Returns 0 if it could. */
DEFINE_WALK_STEP(perl_place_entry)
{
    if (walk_read(capture, walk, perl_walk_of(walk)->statement,
                  PERL_STATEMENT_PATH + sizeof(__u64)))
        return 1;
    walk->entry.line = walk_field(walk, __u32, PERL_STATEMENT_LINE);
    walk->entry.path = 0;
    __u64 path = walk->cursor = walk_field(walk, __u64, PERL_STATEMENT_PATH);
    if (!path)
        return 0;
    /* Without threads, a statement points to a glob that is named for its file. */
    if (!perl_layout_of(walk)->interpreter_vaddr) {
        if (run_step(capture, perl_read_glob))
            return 1;
        path = walk_field(walk, __u64, PERL_GLOB_NAME) + PERL_KEY_TEXT + PERL_FILE_GLOB_PREFIX_SIZE;
    }
    walk->entry.path = text_key(capture, walk, path);
    return !walk->entry.path;
}
