/* Restores the return addresses, and leaves the trampolines to the architecture. */
#include "unwind/uprobes.h"

#include "unwind/arch.h"

void uprobes_replace_word(struct unprobed *unprobed, uint64_t addr, const void *word)
{
    vec_stack_chunk *chunks = &unprobed->chunks;
    for (size_t i = 0, len = chunks->len; i < len; i++) {
        struct stack_chunk chunk = chunks->items[i];
        uint64_t offset = addr - chunk.start_addr;
        if (offset >= chunk.size || chunk.size - offset < WORD_SIZE)
            continue;
        chunks->items[i] = (struct stack_chunk){ addr, word, WORD_SIZE };
        size_t end = offset + WORD_SIZE;
        if (offset)
            vec_push(chunks, { chunk.start_addr, chunk.bytes, offset });
        if (end < chunk.size)
            vec_push(chunks, { addr + WORD_SIZE, chunk.bytes + end, chunk.size - end });
    }
}

const struct hijacked_return *uprobes_find_hijacked(const struct uprobe_state *state, uint64_t slot)
{
    for (uint32_t i = 0; i < state->return_count; i++)
        if (state->returns[i].slot_addr == slot)
            return &state->returns[i];
    return NULL;
}

bool uprobes_is_return_trampoline(struct walk *walk, uint64_t addr)
{
    const struct code_range *range = walk_find_range(walk, addr);
    return range && range->uprobe_page == UPROBE_PAGE_STEPS && addr == range->start_addr;
}

/* After a longjmp the kernel still lists slots that have been used anew, so each is checked. */
static void restore_returns(struct unprobed *unprobed, struct walk *walk)
{
    const struct uprobe_state *state = walk->input->uprobes;
    for (uint32_t i = 0; i < state->return_count; i++) {
        const struct hijacked_return *hijacked = &state->returns[i];
        uint64_t word;
        if (uprobes_find_hijacked(state, hijacked->slot_addr) == hijacked &&
            stack_read(&walk->stack, hijacked->slot_addr, &word) &&
            uprobes_is_return_trampoline(walk, word))
            uprobes_replace_word(unprobed, hijacked->slot_addr, &hijacked->return_addr);
    }
}

void uprobes_undo(struct unprobed *unprobed, struct walk *walk)
{
    const struct unwind_input *input = walk->input;
    unprobed->snapshot = *input->snapshot;
    unprobed->chunks.len = 0;
    vec_append(&unprobed->chunks, input->chunks, input->chunk_count);
    restore_returns(unprobed, walk);

    arch_leave_uprobe(unprobed, walk);

    unprobed->input = *input;
    unprobed->input.snapshot = &unprobed->snapshot;
    unprobed->input.chunks = unprobed->chunks.items;
    unprobed->input.chunk_count = unprobed->chunks.len;
    walk->input = &unprobed->input;
    walk->stack = (struct stack_memory){ .chunks = unprobed->chunks.items,
                                         .chunk_count = unprobed->chunks.len };
}
