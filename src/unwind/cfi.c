/* Asks libdw for the row at an address, and keeps the few rows that no compact rule can hold. */
#include "unwind/cfi.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/scope.h"
#include "unwind/expression.h"

enum {
    MAX_KEPT_ROWS = 1024, /* for each file */
};

struct cfi {
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf; /* opened at the first address that .eh_frame lacks */
    bool tried_dwarf;
    struct map rows; /* from a vaddr to a Dwarf_Frame */
};

/* Where a row puts one of the caller's registers. */
struct location {
    enum {
        LOCATION_UNDEFINED,
        LOCATION_UNCHANGED,
        LOCATION_MEMORY, /* the expression gives its address */
        LOCATION_VALUE,  /* the expression gives its value */
    } kind;
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Op storage[3];
};

static void forget_rows(struct cfi *cfi)
{
    map_for_each(entry, &cfi->rows)
        free(entry->pointer);
    map_free(&cfi->rows);
}

static void cfi_free(void *data)
{
    struct cfi *cfi = data;
    forget_rows(cfi);
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->dwarf);
    free(cfi);
}

static struct cfi *cfi_of(struct binary *binary)
{
    struct cfi *cfi = binary_attachment(binary, BINARY_SLOT_UNWIND);
    if (!cfi) {
        cfi = alloc_one(struct cfi);
        cfi->eh_frame = dwarf_getcfi_elf(binary_elf(binary));
        binary_attach(binary, BINARY_SLOT_UNWIND, cfi, cfi_free);
    }
    return cfi;
}

static Dwarf_Frame *find_row(struct binary *binary, uint64_t vaddr)
{
    struct cfi *cfi = cfi_of(binary);
    Dwarf_Frame *row;
    if (dwarf_cfi_addrframe(cfi->eh_frame, vaddr, &row) == 0)
        return row;
    if (!cfi->tried_dwarf && !binary_section(binary, ".debug_frame", NULL).failed)
        cfi->dwarf = dwarf_begin_elf(binary_elf(binary), DWARF_C_READ, NULL);
    cfi->tried_dwarf = true;
    return dwarf_cfi_addrframe(dwarf_getcfi(cfi->dwarf), vaddr, &row) == 0 ? row : NULL;
}

static Dwarf_Frame *kept_row(struct binary *binary, uint64_t vaddr)
{
    struct cfi *cfi = cfi_of(binary);
    if (cfi->rows.len == MAX_KEPT_ROWS)
        forget_rows(cfi);
    bool added;
    struct map_entry *entry = map_insert(&cfi->rows, vaddr, &added);
    if (added)
        entry->pointer = find_row(binary, vaddr);
    return entry->pointer;
}

static bool locate(Dwarf_Frame *row, int number, struct location *location)
{
    if (dwarf_frame_register(row, number, location->storage, &location->ops, &location->count))
        return false;
    if (!location->count) {
        /* libdw's defaults for x86-64 call rbx undefined, though the ABI preserves it. */
        bool unchanged = !location->ops || number == REGISTER_BX;
        location->kind = unchanged ? LOCATION_UNCHANGED : LOCATION_UNDEFINED;
        return true;
    }
    uint8_t last = location->ops[location->count - 1].atom;
    bool is_register = last == DW_OP_regx || (last >= DW_OP_reg0 && last <= DW_OP_reg31);
    location->kind = is_register || last == DW_OP_stack_value ? LOCATION_VALUE : LOCATION_MEMORY;
    location->count -= last == DW_OP_stack_value;
    return true;
}

static bool is_offset_from_cfa(const struct location *location, int64_t *offset)
{
    if (!location->count || location->count > 2 || location->ops[0].atom != DW_OP_call_frame_cfa)
        return false;
    *offset = location->count == 2 ? (int64_t)location->ops[1].number : 0;
    return location->count == 1 || location->ops[1].atom == DW_OP_plus_uconst;
}

static bool is_at(const struct location *location, unsigned kind, int64_t cfa_offset)
{
    int64_t offset;
    return location->kind == kind && is_offset_from_cfa(location, &offset) && offset == cfa_offset;
}

static bool compact_saved_register(Dwarf_Frame *row, int number, int16_t *saved)
{
    struct location location;
    int64_t offset;
    if (!locate(row, number, &location))
        return false;
    if (!location.count) {
        *saved = location.kind == LOCATION_UNCHANGED ? SAVED_UNCHANGED : SAVED_LOST;
        return true;
    }
    if (location.kind != LOCATION_MEMORY || !is_offset_from_cfa(&location, &offset))
        return false;
    *saved = rule_saved_at(offset);
    return *saved != SAVED_LOST;
}

static bool compact(Dwarf_Frame *row, const struct location *return_addr, struct rule *rule)
{
    Dwarf_Op *cfa;
    size_t count;
    struct location sp;
    if (dwarf_frame_cfa(row, &cfa, &count) || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= REGISTER_COUNT || (int64_t)cfa->number2 != (int32_t)cfa->number2)
        return false;
    if (!is_at(return_addr, LOCATION_MEMORY, -WORD_SIZE) || !locate(row, REGISTER_SP, &sp) ||
        !is_at(&sp, LOCATION_VALUE, 0))
        return false;
    *rule = rule_with_cfa(cfa->number, (int32_t)cfa->number2);
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        if (!compact_saved_register(row, callee_saved[i], &rule->saved[i]))
            return false;
    return true;
}

bool cfi_rule(struct binary *binary, uint64_t vaddr, struct rule *rule)
{
    AUTO_FREE Dwarf_Frame *row = find_row(binary, vaddr);
    bool is_signal;
    struct location return_addr;
    if (!row || dwarf_frame_info(row, NULL, NULL, &is_signal) != REGISTER_IP ||
        !locate(row, REGISTER_IP, &return_addr))
        return false;
    if (return_addr.kind == LOCATION_UNDEFINED)
        *rule = (struct rule){ .kind = RULE_ROOT };
    else if (!compact(row, &return_addr, rule))
        *rule = (struct rule){ .kind = RULE_GENERAL };
    if (is_signal)
        rule->flags |= RULE_INTERRUPTS;
    return true;
}

static bool recover(Dwarf_Frame *row, int number, const struct expression_context *context,
                    uint64_t *value)
{
    struct location location;
    if (!locate(row, number, &location) || location.kind == LOCATION_UNDEFINED)
        return false;
    if (location.kind == LOCATION_UNCHANGED)
        return (CALLEE_SAVED_REGISTERS & REGISTER_BIT(number)) &&
               registers_get(context->registers, number, value);
    return expression_evaluate(location.ops, location.count, context, value) &&
           (location.kind == LOCATION_VALUE || stack_read(context->stack, *value, value));
}

bool cfi_step(const struct code_range *range, uint64_t vaddr, const struct registers *callee,
              struct stack_memory *stack, struct registers *caller)
{
    Dwarf_Frame *row = kept_row(range->binary, vaddr);
    struct expression_context context = { callee, stack, range->bias };
    Dwarf_Op *ops;
    size_t count;
    if (!row || dwarf_frame_cfa(row, &ops, &count) ||
        !expression_evaluate(ops, count, &context, &context.cfa))
        return false;

    caller->known = 0;
    registers_set(caller, REGISTER_SP, context.cfa);
    for (int number = 0; number < REGISTER_COUNT; number++) {
        uint64_t value;
        if (recover(row, number, &context, &value))
            registers_set(caller, number, value);
    }
    dwarf_frame_info(row, NULL, NULL, &caller->interrupted);
    return caller->known & REGISTER_BIT(REGISTER_IP);
}
