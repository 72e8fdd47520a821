#include "unit.h"

#include <dwarf.h>

#include "unwind/expression.h"

static const uint64_t words[] = { 0x1122334455667788, 42 };

static bool evaluate(const uint8_t *bytes, size_t size, uint64_t *result)
{
    const struct stack_chunk chunk = { 0x7000, (const uint8_t *)words, sizeof(words) };
    struct stack_memory stack = { .chunks = &chunk, .chunk_count = 1 };
    struct registers registers = { 0 };
    registers_set(&registers, REGISTER_SP, 0x7000);
    registers_set(&registers, REGISTER_IP, 0x102b);
    return expression_evaluate(cursor_over(bytes, size),
                               &(struct expression_context){ &registers, &stack }, result);
}

#define EVALUATE(result, ...) \
    evaluate((uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }), result)
#define assert_gives(expected, ...) \
    (assert_true(EVALUATE(&result, __VA_ARGS__)), assert_int_equal(result, (expected)))
#define assert_fails(...) assert_false(EVALUATE(&result, __VA_ARGS__))

static void computes(void **state)
{
    uint64_t result;
    /* What GNU ld writes for a PLT: 8 more once the stub has pushed its index. */
    assert_gives(0x7010, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11,
                 DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus);
    assert_gives(50, DW_OP_breg7, 8, DW_OP_deref, DW_OP_plus_uconst, 8);
    assert_gives(0x7788, DW_OP_bregx, REGISTER_SP, 0, DW_OP_deref_size, 2);
    assert_gives(-3, DW_OP_const1s, 0xfa, DW_OP_lit2, DW_OP_div);
    assert_gives(1, DW_OP_consts, 0x7f, DW_OP_lit0, DW_OP_lt);
    assert_gives(1, DW_OP_lit1, DW_OP_lit2, DW_OP_swap);
    assert_gives(2, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot);
    assert_gives(3, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2);
    /* Counts 3 down to 0. */
    assert_gives(0, DW_OP_lit3, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xfa, 0xff);
}

static void refuses(void **state)
{
    uint64_t result;
    assert_fails(DW_OP_plus);
    assert_fails(DW_OP_lit1, DW_OP_lit0, DW_OP_div);
    assert_fails(DW_OP_breg3, 0);
    assert_fails(DW_OP_breg7, 9, DW_OP_deref);
    assert_fails(DW_OP_const4u, 1);
    assert_fails(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff);
    assert_fails(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff);
    assert_fails(DW_OP_lit1, DW_OP_skip, 0x00, 0x80);
    assert_fails(DW_OP_lit1, DW_OP_lit1, DW_OP_call2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(computes),
        cmocka_unit_test(refuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
