/* Reads only hotwalk's copy of the blob, so the process need not be alive. */
#include "runtime/hotspot/scopes.h"

#include "base/search.h"
#include "runtime/hotspot/numbers.h"

static int32_t pc_desc_field(const struct jvm *jvm, const struct blob *blob, size_t index,
                             enum jvm_field field)
{
    struct cursor in =
        cursor_at(blob->parts[PART_PC_DESCS],
                  index * jvm->layout.sizes[SIZEOF_PC_DESC] + jvm->layout.fields[field].offset);
    return (int32_t)cursor_u32(&in);
}

uint32_t scopes_find(const struct jvm *jvm, const struct blob *blob, uint64_t addr, bool *is_exact)
{
    int64_t offset = (int64_t)(addr - blob->header.parts[PART_CODE].addr);
    size_t count = blob->parts[PART_PC_DESCS].left / jvm->layout.sizes[SIZEOF_PC_DESC];
    size_t index =
        partition_point(i, count, pc_desc_field(jvm, blob, i, JVM_PC_DESC_OFFSET) < offset);
    *is_exact = index < count && pc_desc_field(jvm, blob, index, JVM_PC_DESC_OFFSET) == offset;
    return index < count ? (uint32_t)pc_desc_field(jvm, blob, index, JVM_PC_DESC_SCOPE) : 0;
}

bool scopes_read(const struct jvm *jvm, const struct blob *blob, uint32_t offset,
                 struct scope *scope)
{
    struct cursor in = cursor_at(blob->parts[PART_SCOPES], offset);
    scope->caller = cursor_packed(&in, jvm->layout.version);
    uint64_t number = cursor_packed(&in, jvm->layout.version);
    /* It is stored plus 1, since -1 stands for a method's entry. */
    scope->bci = (cursor_packed(&in, jvm->layout.version) ?: 1) - 1;
    struct cursor entry = cursor_at(blob->parts[PART_METADATA], (number - 1) * sizeof(uint64_t));
    scope->method_addr = cursor_u64(&entry);
    return !in.failed && !entry.failed && scope->caller < offset;
}
