/* A sample at each instruction of each kind of trampoline, packed or padded. */
#include "unit.h"

#include "base/scope.h"
#include "runtime/python/generated_code.h"

enum {
    CODE_ADDR = 0x10000,
    RETURN_ADDR = 0x20010,
    STACK_ADDR = 0x70000,
};

/* `depths` has a digit where an instruction starts: the words that are on the stack by then. */
static void check(const char *code, const char *depths, size_t padding)
{
    uint8_t page[256] = { 0 };
    size_t size = strlen(code);
    for (size_t at = 0; at + size <= sizeof(page); at += size + padding)
        memcpy(page + at, code, size); /* NOLINT(bugprone-not-null-terminated-result) */
    const struct code_range ranges[] = { { CODE_ADDR, CODE_ADDR + sizeof(page), .is_jit = true },
                                         { RETURN_ADDR - 16, RETURN_ADDR + 16 } };
    const struct unwind_hooks *hooks =
        &(struct unwind_hooks){ .step_generated = python_generated_step };
    struct unwinder *unwinder = unwinder_new((struct unwind_runtimes){ &hooks, 1 });
    for (size_t offset = 0; offset < size; offset++) {
        if (depths[offset] == ' ')
            continue;
        uint64_t stack[2] = { 0 };
        stack[depths[offset] - '0'] = RETURN_ADDR;
        struct user_snapshot snapshot = { 0 };
        snapshot.registers[REGISTER_IP] = CODE_ADDR + offset;
        snapshot.registers[REGISTER_SP] = STACK_ADDR;
        memcpy(snapshot.code, page + offset, sizeof(snapshot.code));
        AUTO(vec_release) vec_unwound_frame frames = { 0 };
        struct python_generated generated = { .frames = &frames };
        struct unwind_input input = {
            .snapshot = &snapshot,
            .chunks = &(struct stack_chunk){ STACK_ADDR, (const uint8_t *)stack, sizeof(stack) },
            .chunk_count = 1,
            .code = { ranges, ARRAY_LEN(ranges) },
            .contexts = (void *[]){ &generated },
        };
        unwinder_walk(unwinder, &input, &frames);
        assert_int_equal(generated.found.len, 1);
        assert_int_equal(generated.found.items[0].kind, PYTHON_GENERATED_TRAMPOLINE);
        assert_int_equal(frames.len, 2);
        assert_int_equal(frames.items[1].addr, RETURN_ADDR - 1);
        vec_free(&generated.found);
    }
    unwinder_free(unwinder);
}

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BARE "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"
#define FRAMED "\x55\x48\x89\xe5\xff\xd1\x5d\xc3"

static void every_instruction_leads_to_the_caller(void **state)
{
    static const size_t paddings[] = { 0, 5, 100 };
    for (size_t i = 0; i < ARRAY_LEN(paddings); i++) {
        check(BARE, "0   1 1   0", paddings[i]);
        check(ENDBR64 BARE, "0   0   1 1   0", paddings[i]);
        check(FRAMED, "01  1 10", paddings[i]);
        check(ENDBR64 FRAMED, "0   01  1 10", paddings[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_leads_to_the_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
