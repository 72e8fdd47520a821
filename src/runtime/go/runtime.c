/* Go: its own tables name and unwind its code, and its threads switch between stacks. */
#include "runtime/runtime.h"
#include "runtime/go/names.h"
#include "runtime/go/unwinding.h"

const struct runtime go_runtime = {
    .unwind = { .find_rule = go_rule, .is_root = go_is_root, .step = go_step },
    .symbols = { .has_tables = go_has_tables,
                 .locate = go_locate,
                 .list_functions = go_list_functions,
                 .notice = go_notice },
};
