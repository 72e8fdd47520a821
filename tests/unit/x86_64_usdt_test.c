/* The arguments of USDT notes, as GCC and clang spell them for x86-64. */
#include <sys/user.h>

#include "kernel/probe_sites.h"
#include "unit.h"

#define PLACE(name) offsetof(struct user_regs_struct, name)

static void reads_each_kind_of_operand(void **state)
{
    static const struct usdt_argument wanted[MAX_USDT_ARGUMENTS] = {
        { 0, PLACE(rdi), NO_REGISTER, 0, USDT_VALUE, 4, true },
        { -16, PLACE(rbp), NO_REGISTER, 0, USDT_MEMORY, 8 },
        { -5, NO_REGISTER, NO_REGISTER, 0, USDT_VALUE, 2, true },
        { 8, PLACE(rax), PLACE(r12), 2, USDT_MEMORY, 4 },
        { 0, PLACE(rbx) + 1, NO_REGISTER, 0, USDT_VALUE, 1 },
        [9] = { 0, PLACE(r8), NO_REGISTER, 0, USDT_VALUE, 8 },
    };
    struct usdt_spec spec;
    usdt_read_arguments("-4@%edi 8@-16(%rbp) -2@$-5 4@8(%rax,%r12,4) 1@%bh "
                        "8@name(%rip) 8f@%xmm0 3@%eax 8@(%rax,%rbx,3) %r8",
                        &spec);
    assert_memory_equal(spec.arguments, wanted, sizeof(wanted));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(reads_each_kind_of_operand) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
