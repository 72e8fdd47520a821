/* Puts the values of --argument into the names of frames, for samples and for counts alike. */
#pragma once

#include "base/interner.h"
#include "runtime/python/abi.h"
#include "runtime/runtime.h"

/* A zeroed one is ready. */
struct python_arguments {
    const struct runtime_host *host;
    bool has_told_walker;
    struct python_argument_values {
        struct interner texts;
        bool was_seen, has_overflowed;
    } values[PYTHON_MAX_ARGUMENTS];
    struct buffer raw, text;
};

void python_arguments_free(struct python_arguments *arguments);
/* Call whenever the tally is cleared. */
void python_arguments_forget_values(struct python_arguments *arguments);
/* Call before the walker may meet an interpreter. */
void python_arguments_tell_walker(struct python_arguments *arguments);
void python_arguments_add_notices(const struct python_arguments *arguments,
                                  struct profile *profile);

/*
 * Appends "?PARAMETER=VALUE" to an empty `suffix`, and "&PARAMETER=VALUE" to any other. `encoding`
 * is an enum label_encoding, or PYTHON_VALUE_OVERFLOW. All but `suffix` may be hostile.
 */
void python_arguments_spell(struct python_arguments *arguments, struct buffer *suffix,
                            uint32_t index, uint32_t encoding, struct cursor value);
/* The same for all that a sample has for its step of that number. */
void python_arguments_spell_step(struct python_arguments *arguments, struct buffer *suffix,
                                 const struct raw_sample *sample, size_t step);
