/* Writes and reads the varints of entries. */
#include "tally/packed_entries.h"

#include "formats/protobuf.h"

void packed_entries_free(struct packed_entries *packed)
{
    buffer_free(&packed->bytes);
    *packed = (struct packed_entries){ 0 };
}

void packed_entries_add(struct packed_entries *packed, struct tally_entry entry,
                        const int64_t *values, size_t width)
{
    wire_add_varint(&packed->bytes, entry.stack);
    wire_add_varint(&packed->bytes, entry.context);
    wire_add_varint(&packed->bytes, wire_from_difference(entry.time_ns, packed->last_time_ns));
    packed->last_time_ns = entry.time_ns;
    for (size_t i = 0; i < width; i++)
        wire_add_varint(&packed->bytes, wire_from_difference(values[i], 0));
}

bool packed_entries_next(const struct packed_entries *packed, struct packed_place *place,
                         struct tally_entry *entry, int64_t *values, size_t width)
{
    if (place->offset == packed->bytes.len)
        return false;
    struct cursor in =
        cursor_over(packed->bytes.items + place->offset, packed->bytes.len - place->offset);
    entry->stack = (uint32_t)cursor_varint(&in);
    entry->context = (uint32_t)cursor_varint(&in);
    entry->time_ns = wire_apply_difference(cursor_varint(&in), place->time_ns);
    for (size_t i = 0; i < width; i++)
        values[i] = wire_apply_difference(cursor_varint(&in), 0);
    *place = (struct packed_place){ packed->bytes.len - in.left, entry->time_ns };
    return true;
}

void packed_entries_drop_recent(struct packed_entries *packed)
{
    packed->bytes.len = packed->first.offset;
    packed->last_time_ns = packed->first.time_ns;
    if (!packed->bytes.len)
        packed_entries_free(packed);
}
