/* Go: its own tables name and unwind its code, and its threads switch between stacks. */
#include "runtime/runtime.h"
#include "runtime/go/labels.h"
#include "runtime/go/names.h"
#include "runtime/go/unwinding.h"

static void *start(const struct runtime_host *host)
{
    return (void *)host;
}

const struct runtime go_runtime = {
    .start = start,
    .on_command = go_labels_note_command,
    .observer.on_mapped = go_labels_note_mapping,
    .add_notices = go_labels_add_notices,
    .unwind = { .find_rule = go_rule, .is_root = go_is_root, .step = go_step },
    .symbols = { .has_tables = go_has_tables,
                 .locate = go_locate,
                 .list_functions = go_list_functions,
                 .notice = go_notice },
};
