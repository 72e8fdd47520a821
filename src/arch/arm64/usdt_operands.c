/* Reads operands in Arm's syntax: 5, w1, [x0], [sp, 12] and [x1, x2, lsl 3]. */
#include <stdlib.h>

#include "arch/arm64/decode.h"
#include "unwind/arch_probes.h"

static bool skip(struct cursor *in, const char *text)
{
    bool is_there = cursor_starts_with(*in, text);
    cursor_skip(in, is_there ? strlen(text) : 0);
    while (is_there && cursor_starts_with(*in, " "))
        cursor_skip(in, 1);
    return is_there;
}

static int64_t take_number(struct cursor *in)
{
    char digits[24], *end;
    skip(in, "#");
    size_t size = 0;
    while (size < in->left && size < sizeof(digits) - 1 && !strchr(",]", in->next[size]))
        size++;
    cursor_read(in, digits, size);
    digits[size] = '\0';
    int64_t number = (int64_t)strtoull(digits, &end, 0);
    if (*end || !size)
        cursor_fail(in);
    return number;
}

/* Gives its offset in the kernel's struct pt_regs. False if the operand is a number. */
static bool take_register(struct cursor *in, bool is_address, uint16_t *offset)
{
    int64_t number = REGISTER_SP;
    if (skip(in, "xzr") || skip(in, "wzr"))
        return true;
    if (!skip(in, "sp")) {
        if (!skip(in, "x") && (is_address || !skip(in, "w")))
            return false;
        number = take_number(in);
        if (number < 0 || number > REGISTER_LR)
            cursor_fail(in);
    }
    *offset = (uint16_t)((uint64_t)number * sizeof(uint64_t));
    return true;
}

static void take_address(struct cursor *in, struct usdt_argument *argument)
{
    if (!take_register(in, true, &argument->base))
        cursor_fail(in);
    if (skip(in, ",") && !take_register(in, true, &argument->index))
        argument->offset = take_number(in);
    bool is_scaled = argument->index != NO_REGISTER && skip(in, ",");
    int64_t shift = !is_scaled ? 0 : skip(in, "lsl") ? take_number(in) : -1;
    if (!skip(in, "]") || shift < 0 || shift > 3)
        cursor_fail(in);
    argument->scale_bits = (uint8_t)shift;
}

bool arch_read_operand(struct cursor text, struct usdt_argument *argument)
{
    argument->base = argument->index = NO_REGISTER;
    argument->place = USDT_VALUE;
    if (skip(&text, "[")) {
        argument->place = USDT_MEMORY;
        take_address(&text, argument);
    } else if (!take_register(&text, false, &argument->base)) {
        argument->offset = take_number(&text);
    }
    return !text.failed && !text.left;
}

bool arch_is_nop(struct cursor code)
{
    return a64_decode(cursor_u32(&code), 0).operation == A64_PADDING;
}
