/* A list is steps, each a byte and its operands. It may copy those of an earlier list. */
#include "runtime/v8/call_sites.h"

enum {
    LAST_INTERPRETED_FRAME = 1,
    LAST_FRAME = 10,
    BEGIN = 14,
    BEGIN_WITH_FEEDBACK,
    COPY = 44, /* in V8 12.9 one less; any higher byte is a short form of it */
};

static const uint8_t operand_counts[][COPY + 1] = {
    [CALLS_FROM_13] = { 6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1,
                        1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1 },
    [CALLS_OF_12_9] = { 5, 3, 3, 3, 2, 1, 3, 4, 3, 3, 2, 1, 0, 0, 3, 3, 1, 1, 1, 1, 1, 1,
                        1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1 },
};

struct table_shape {
    uint32_t count;
    uint32_t offset_size, exit_size, other_size; /* of an entry's fields; no exits if that is 0 */
};

static struct table_shape take_shape(enum call_form form, struct cursor *in)
{
    struct cursor header = cursor_take(in, CALL_TABLE_HEADER_SIZE);
    cursor_skip(&header, form == CALLS_FROM_13 ? sizeof(uint32_t) : 0);
    uint32_t count = cursor_u32(&header), sizes = cursor_u32(&header);
    struct table_shape shape = { count, sizes >> 4 & 7, sizes & 1 ? sizes >> 7 & 7 : 0 };
    shape.other_size = (sizes & 1 ? shape.offset_size : 0) + 1 + (sizes >> 1 & 7);
    if (count > MAX_CALL_SITES || shape.offset_size > 4 || shape.exit_size > 4)
        cursor_fail(in);
    return shape;
}

size_t call_table_size(enum call_form form, struct cursor header)
{
    struct table_shape shape = take_shape(form, &header);
    size_t entry_size = shape.offset_size + shape.exit_size + shape.other_size;
    return header.failed ? 0 : CALL_TABLE_HEADER_SIZE + shape.count * entry_size;
}

bool call_table_decode(enum call_form form, struct cursor table, vec_call_site *sites)
{
    struct table_shape shape = take_shape(form, &table);
    for (uint32_t i = 0, last = 0; i < shape.count && !table.failed; i++) {
        uint32_t offset = 0, exit = 0;
        cursor_read(&table, &offset, shape.offset_size);
        cursor_read(&table, &exit, shape.exit_size);
        cursor_skip(&table, shape.other_size);
        if (exit && offset <= last)
            return false;
        if (exit)
            vec_push(sites, { last = offset, exit - 1 });
    }
    return !table.failed;
}

struct step {
    uint8_t kind;
    uint64_t operands[2]; /* the first ones */
};

static struct step take_step(enum call_form form, struct cursor *in)
{
    uint8_t byte = cursor_u8(in), copy_byte = form == CALLS_OF_12_9 ? COPY - 1 : COPY;
    if (byte > copy_byte)
        return (struct step){ COPY, { byte - copy_byte - 1U } };
    struct step step = { byte == copy_byte ? COPY : byte };
    for (size_t i = 0; i < operand_counts[form][byte]; i++) {
        uint64_t operand = cursor_varint(in);
        if (i < ARRAY_LEN(step.operands))
            step.operands[i] = operand;
    }
    return step;
}

static int32_t signed_of(uint64_t operand)
{
    int32_t size = (int32_t)(operand >> 1 & INT32_MAX);
    return operand & 1 ? -size : size;
}

static bool begins_list(struct step step)
{
    return step.kind == BEGIN || step.kind == BEGIN_WITH_FEEDBACK;
}

bool frame_list_decode(enum call_form form, struct cursor lists, uint32_t start,
                       vec_interpreter_frame *frames, uint32_t *steps_left)
{
    struct cursor own = cursor_at(lists, start);
    struct step begin = take_step(form, &own);
    /* The earlier list is read alongside, step for step. It may be the shorter one. */
    struct cursor earlier = cursor_at(lists, start - begin.operands[0]);
    if (!begins_list(begin) || !begins_list(take_step(form, &earlier)))
        return false;
    frames->len = 0;
    for (uint64_t copies = 0, left = begin.operands[1] >> 1; left; --*steps_left) {
        if (!*steps_left)
            return false;
        struct step step = copies ? (struct step){ 0 } : take_step(form, &own);
        if (step.kind == COPY) {
            copies = step.operands[0];
            continue;
        }
        struct step earlier_step = take_step(form, &earlier);
        if (copies)
            step = earlier_step;
        if (own.failed || (copies && earlier.failed) || begins_list(step) || step.kind == COPY)
            return false;
        copies -= copies > 0;
        left -= step.kind <= LAST_FRAME;
        if (step.kind <= LAST_INTERPRETED_FRAME)
            vec_push(frames, { signed_of(step.operands[1]), signed_of(step.operands[0]) });
    }
    return frames->len;
}
