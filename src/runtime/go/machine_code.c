/* Keeps for each file what its architecture's reader has found. */
#include "runtime/go/machine_code.h"

#include <stdlib.h>

#include "base/alloc.h"

static const struct binary_key answer_key = { free };

bool go_threads_are_readable(struct binary *binary)
{
    bool *answer = binary_attachment(binary, &answer_key);
    if (!answer) {
        answer = alloc_one(bool);
        *answer = go_has_known_offsets(binary);
        binary_attach(binary, &answer_key, answer);
    }
    return *answer;
}
