/* Sums accounts. */
#include "profile/account.h"

const char *stack_end_name(enum stack_end end)
{
    static const char *const names[STACK_END_COUNT] = {
        [STACK_WHOLE] = "whole",
        [STACK_NO_MAPPING] = "no_mapping",
        [STACK_FILE_UNREADABLE] = "file_unreadable",
        [STACK_NO_UNWIND_INFO] = "no_unwind_info",
        [STACK_BAD_UNWIND_INFO] = "bad_unwind_info",
        [STACK_TOO_DEEP] = "too_deep",
        [STACK_UNREADABLE] = "stack_unreadable",
        [STACK_RING_FULL] = "ring_full",
        [STACK_UNSUPPORTED] = "unsupported_architecture",
        [STACK_PYTHON] = "python_frames",
        [STACK_SWITCHED] = "stack_switched",
        [STACK_OVER_BUDGET] = "unwind_budget",
    };
    return names[end];
}

uint64_t account_kept(const struct account *account)
{
    uint64_t kept = 0;
    for (int end = 0; end < STACK_END_COUNT; end++)
        kept += account->kept_by_end[end];
    return kept;
}

uint64_t account_truncated(const struct account *account)
{
    return account_kept(account) - account->kept_by_end[STACK_WHOLE];
}

uint64_t account_taken(const struct account *account)
{
    return account_kept(account) + account->lost;
}

void account_add(struct account *sum, const struct account *more)
{
    sum->lost += more->lost;
    sum->lost_mapping_records += more->lost_mapping_records;
    for (int end = 0; end < STACK_END_COUNT; end++)
        sum->kept_by_end[end] += more->kept_by_end[end];
}
