/* Frames protobuf fields. */
#include "formats/protobuf.h"

bool wire_next(struct cursor *in, struct wire_field *field)
{
    if (!in->left)
        return false;
    uint64_t tag = cursor_varint(in);
    *field = (struct wire_field){ .number = tag >> 3, .type = tag & 7 };
    if (field->type == WIRE_VARINT) {
        field->body = *in;
        field->value = cursor_varint(in);
        field->body.left -= in->left;
    } else if (field->type == WIRE_BYTES) {
        field->body = cursor_take(in, cursor_varint(in));
    } else if (field->type == WIRE_FIXED64) {
        field->value = cursor_u64(in);
    } else if (field->type == WIRE_FIXED32) {
        field->value = cursor_u32(in);
    } else {
        cursor_fail(in);
    }
    if (!field->number)
        cursor_fail(in);
    return !in->failed;
}

void wire_add_number(struct buffer *out, unsigned field, uint64_t value)
{
    if (!value)
        return;
    wire_add_varint(out, field << 3 | WIRE_VARINT);
    wire_add_varint(out, value);
}

void wire_add_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size)
{
    wire_add_varint(out, field << 3 | WIRE_BYTES);
    wire_add_varint(out, size);
    buffer_add(out, bytes, size);
}

size_t wire_open(struct buffer *out, unsigned field)
{
    wire_add_varint(out, field << 3 | WIRE_BYTES);
    buffer_add_char(out, 0);
    return out->len;
}

/* One byte was left for the size. A body too long for it moves up. */
void wire_close(struct buffer *out, size_t opened)
{
    size_t size = out->len - opened, extra = 0;
    for (size_t rest = size >> 7; rest; rest >>= 7)
        extra++;
    if (extra) {
        vec_resize(out, out->len + extra);
        memmove(out->items + opened + extra, out->items + opened, size);
    }
    out->len = opened - 1;
    wire_add_varint(out, size);
    out->len += size;
}
