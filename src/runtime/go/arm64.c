/* The runtime's arm64 assembly spells out the offsets within g and m: see runtime/asm_arm64.s. */
#include "runtime/go/machine_code.h"

#include <stddef.h>

#include "arch/arm64/decode.h"
#include "runtime/go/abi.h"
#include "unwind/arch.h"

enum {
    MAX_FUNCTION_BYTES = 4096,
    MAX_G_SIZE = 1024,
    ANY_REGISTER = UINT8_MAX,
};

static bool read_within(const struct binary *binary, const struct go_function *function,
                        uint64_t vaddr, struct a64_instruction *instruction)
{
    return vaddr < function->end_vaddr && vaddr - function->start_vaddr < MAX_FUNCTION_BYTES &&
           a64_decode_at(&(struct code){ .binary = binary }, vaddr, instruction);
}

static bool loads(const struct binary *binary, const struct go_function *function, uint8_t target,
                  uint8_t source, int64_t offset)
{
    struct a64_instruction load;
    for (uint64_t vaddr = function->start_vaddr; read_within(binary, function, vaddr, &load);
         vaddr += A64_SIZE)
        if (load.operation == A64_LOAD && load.offset == offset &&
            (target == ANY_REGISTER || load.target == target) &&
            (source == ANY_REGISTER || load.source == source))
            return true;
    return false;
}

bool go_has_known_offsets(struct binary *binary)
{
    const struct gopclntab *table = gopclntab_of(binary);
    struct go_function function;
    if (!table || !gopclntab_find_by_name(table, "runtime.systemstack", &function))
        return true;
    /* It returns to the goroutine by way of g.m, m.curg and g.sched.sp. */
    if (!loads(binary, &function, ANY_REGISTER, GO_G_REGISTER, offsetof(struct go_g, m)) ||
        !(loads(binary, &function, GO_G_REGISTER, ANY_REGISTER, GO_M_CURRENT_G) ||
          loads(binary, &function, GO_G_REGISTER, ANY_REGISTER, GO_M_CURRENT_G + WORD_SIZE)) ||
        !loads(binary, &function, ANY_REGISTER, GO_G_REGISTER, offsetof(struct go_g, saved_sp)))
        return false;
    /* This one loads the link register of a g.sched. */
    const int64_t link = offsetof(struct go_g, saved_links) - offsetof(struct go_g, saved_sp);
    return (gopclntab_find_by_name(table, "gogo", &function) ||
            gopclntab_find_by_name(table, "runtime.gogo", &function)) &&
           (loads(binary, &function, REGISTER_LR, ANY_REGISTER, link) ||
            loads(binary, &function, REGISTER_LR, ANY_REGISTER, link + WORD_SIZE));
}

bool go_find_store_into_g(const struct binary *binary, const struct go_function *function,
                          uint64_t *vaddr, uint32_t *offset)
{
    struct a64_instruction store;
    for (*vaddr = function->start_vaddr; read_within(binary, function, *vaddr, &store);
         *vaddr += A64_SIZE) {
        if (store.operation == A64_STORE && store.source != REGISTER_SP &&
            store.target != A64_NO_REGISTER && store.offset > (int64_t)sizeof(struct go_g) &&
            store.offset < MAX_G_SIZE) {
            *offset = (uint32_t)store.offset;
            return true;
        }
    }
    return false;
}

bool go_can_return_to(const struct code *code, uint64_t vaddr)
{
    /* Up to Go 1.17, a deferred function returns to the call that runs the next one. */
    struct call call;
    return arch_call_before(code, vaddr, &call) || arch_call_before(code, vaddr + A64_SIZE, &call);
}

/* They are the first two there. Only C is called through a register. */
bool go_find_words_of_asmcgocall(const struct code *code, uint64_t vaddr, int16_t *offset)
{
    struct call call;
    *offset = WORD_SIZE;
    return arch_call_before(code, vaddr, &call) && !call.is_direct;
}

/* Hand-written code that drops its frame and jumps on does not tell the table. */
bool go_has_dropped_frame(const struct code *code, uint64_t vaddr)
{
    struct a64_instruction before;
    for (int i = 0; i < 2; i++) {
        vaddr -= A64_SIZE;
        if (!a64_decode_at(code, vaddr, &before) || a64_may_lead_elsewhere(&before))
            break;
        if (before.operation == A64_LOAD && before.target == REGISTER_LR &&
            before.source == REGISTER_SP && before.writeback > 0)
            return true;
    }
    return false;
}
