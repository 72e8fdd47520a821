/* Spells objects of a living interpreter as the values of labels, and finds a context's variables.
 */
#pragma once

#include "runtime/python/live_objects.h"

/* Appends the text that BPF would have sent for the object, which is yet to be cleaned. */
void python_add_value_text(struct python_objects *objects, uint64_t object, struct buffer *out);

enum {
    PYTHON_AMBIGUOUS_VALUE = 1, /* in place of an address: variables of one name differ */
};

/* Sets values[i] to the value of the ContextVar that is named names[i], or to 0. */
void python_find_variables(struct python_objects *objects, uint64_t context, const vec_text *names,
                           uint64_t *values);
