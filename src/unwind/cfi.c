/* Packs a row into a compact rule, and keeps the few rows that none can hold. */
#include "unwind/cfi.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/scope.h"
#include "binary/debug_file.h"
#include "binary/debug_section.h"
#include "unwind/expression.h"

enum {
    MAX_KEPT_ROWS = 1024,     /* for each file */
    MAX_SEARCH_NS = 50000000, /* samples wait while a debug file is checked */
};

/* What is kept for each file. */
struct cfi {
    struct map rows; /* from a vaddr to a struct cfi_row */
    struct binary *debug_file;
    bool sought_debug_file;
};

static void forget_rows(struct cfi *cfi)
{
    map_for_each(entry, &cfi->rows)
        free(entry->pointer);
    map_free(&cfi->rows);
}

static void release_cfi(void *data)
{
    struct cfi *cfi = data;
    forget_rows(cfi);
    binary_free(cfi->debug_file);
    free(cfi);
}

static const struct binary_key cfi_key = { release_cfi };

static struct cfi *cfi_of(struct binary *binary)
{
    return binary_attachment(binary, &cfi_key)
               ?: binary_attach(binary, &cfi_key, alloc_one(struct cfi));
}

bool cfi_add_debug_file(struct binary *binary)
{
    struct cfi *cfi = cfi_of(binary);
    if (cfi->sought_debug_file)
        return false;
    cfi->sought_debug_file = true;
    const struct debug_places places = { .own_root = root_of_self() };
    struct budget budget = budget_of(MAX_SEARCH_NS);
    struct debug_search search = { &places, &budget };
    AUTO(binary_freep) struct binary *file = debug_file_find(&search, binary);
    root_unref(places.own_root);
    free(search.refused_path);
    if (file && debug_section_exists(file, ".debug_frame"))
        cfi->debug_file = take_pointer(file);
    return cfi->debug_file;
}

bool cfi_find_row(struct binary *binary, uint64_t vaddr, struct cfi_row *row)
{
    struct binary *debug_file = cfi_of(binary)->debug_file;
    struct fde fde;
    return (fde_index_read(binary, vaddr, &fde) ||
            (debug_file && fde_index_read(debug_file, vaddr, &fde))) &&
           cfi_row_at(&fde, vaddr, row);
}

static const struct cfi_row *kept_row(struct binary *binary, uint64_t vaddr)
{
    struct cfi *cfi = cfi_of(binary);
    if (cfi->rows.len == MAX_KEPT_ROWS)
        forget_rows(cfi);
    bool added;
    struct map_entry *entry = map_insert(&cfi->rows, vaddr, &added);
    struct cfi_row row;
    if (added && cfi_find_row(binary, vaddr, &row))
        entry->pointer = alloc_copy(&row, sizeof(row));
    return entry->pointer;
}

static bool is(const struct location *location, enum location_kind kind, int64_t offset)
{
    return location->kind == kind && location->offset == offset;
}

static bool returns_as_called(const struct cfi_row *row)
{
    const struct location *place = &row->registers[REGISTER_RETURN_ADDRESS];
    if (ARCH_HAS_LINK_REGISTER)
        return place->kind == LOCATION_UNCHANGED || place->kind == LOCATION_AT_OFFSET;
    return is(place, LOCATION_AT_OFFSET, -CALL_PUSH_SIZE);
}

/*
 * Code that switches stacks marks its entry as a signal's frame, since gdb lets no other frame lead
 * down the address space. It was called all the same, as its return address on the stack shows.
 */
static bool is_interruption(const struct cfi_row *row)
{
    return row->is_signal_frame &&
           (row->registers[REGISTER_RESULT].kind != LOCATION_UNCHANGED || !returns_as_called(row));
}

static bool compact(const struct cfi_row *row, struct rule *rule)
{
    const struct location *cfa = &row->cfa;
    if (cfa->kind != LOCATION_IS_REGISTER || cfa->number >= REGISTER_COUNT ||
        cfa->offset != (int32_t)cfa->offset || !returns_as_called(row) ||
        !is(&row->registers[REGISTER_SP], LOCATION_IS_OFFSET, 0))
        return false;
    *rule = rule_with_cfa(cfa->number, (int32_t)cfa->offset);
    const struct location *return_place = &row->registers[REGISTER_RETURN_ADDRESS];
    if (return_place->kind == LOCATION_AT_OFFSET &&
        !rule_set_return_offset(rule, return_place->offset))
        return false;
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++) {
        const struct location *saved = &row->registers[callee_saved[i]];
        if (saved->kind == LOCATION_UNDEFINED)
            rule->saved[i] = SAVED_LOST;
        else if (saved->kind == LOCATION_AT_OFFSET && rule_saved_at(saved->offset) != SAVED_LOST)
            rule->saved[i] = rule_saved_at(saved->offset);
        else if (saved->kind != LOCATION_UNCHANGED)
            return false;
    }
    return true;
}

bool cfi_rule(struct binary *binary, uint64_t vaddr, struct rule *rule)
{
    struct cfi_row row;
    if (!cfi_find_row(binary, vaddr, &row))
        return false;
    if (row.registers[REGISTER_RETURN_ADDRESS].kind == LOCATION_UNDEFINED)
        *rule = (struct rule){ .kind = RULE_ROOT };
    else if (!compact(&row, rule))
        *rule = (struct rule){ .kind = RULE_GENERAL };
    else if (row.registers[REGISTER_EXCEPTION].kind == LOCATION_AT_OFFSET &&
             row.registers[REGISTER_EXCEPTION_TYPE].kind == LOCATION_AT_OFFSET)
        rule->kind = RULE_THROWS;
    if (is_interruption(&row))
        rule->flags |= RULE_INTERRUPTS;
    return true;
}

static bool evaluate(const struct location *location, const struct expression_context *context,
                     uint64_t *value)
{
    switch (location->kind) {
    case LOCATION_AT_OFFSET:
    case LOCATION_IS_OFFSET:
        *value = context->cfa;
        break;
    case LOCATION_IS_REGISTER:
        if (!registers_get(context->registers, location->number, value))
            return false;
        break;
    case LOCATION_AT_EXPRESSION:
    case LOCATION_IS_EXPRESSION:
        if (!expression_evaluate(location->expression, context, value))
            return false;
        return location->kind == LOCATION_IS_EXPRESSION ||
               stack_read(context->stack, *value, value);
    default:
        return false;
    }
    *value += (uint64_t)location->offset;
    return location->kind != LOCATION_AT_OFFSET || stack_read(context->stack, *value, value);
}

bool cfi_step(const struct code_range *range, uint64_t vaddr, const struct registers *callee,
              struct stack_memory *stack, struct registers *caller)
{
    const struct cfi_row *row = kept_row(range->binary, vaddr);
    struct expression_context context = { callee, stack, range->bias };
    if (!row || !evaluate(&row->cfa, &context, &context.cfa))
        return false;
    context.has_cfa = true;

    *caller = *callee;
    caller->known &= CALLEE_SAVED_REGISTERS;
    if (ARCH_HAS_LINK_REGISTER)
        caller->known |= callee->known & REGISTER_BIT(REGISTER_RETURN_ADDRESS);
    caller->interrupted = is_interruption(row);
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (row->registers[number].kind == LOCATION_UNCHANGED)
            continue;
        caller->known &= ~REGISTER_BIT(number);
        if (evaluate(&row->registers[number], &context, &caller->values[number]))
            caller->known |= REGISTER_BIT(number);
    }
    if (!(caller->known & REGISTER_BIT(REGISTER_SP)))
        registers_set(caller, REGISTER_SP, context.cfa);
    uint64_t return_addr;
    if (!registers_get(caller, REGISTER_RETURN_ADDRESS, &return_addr))
        return false;
    caller->known &= ~REGISTER_BIT(REGISTER_RETURN_ADDRESS);
    registers_set(caller, REGISTER_IP, strip_return_address(return_addr));
    return true;
}
