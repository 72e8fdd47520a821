/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds, in the stack bytes being copied, the calls that user space has described as switches, and
 * notes the stacks that they lead to. A wrong lead only adds bytes that no walk will read.
 */
#pragma once

#include "abi/stack_switches.h"
#include "arch.h"
#include "stack_span.h"

enum {
    MAX_LEADS = 32,
    MAX_LEADS_PER_SPAN = 4,
    SEARCH_ROUNDS = 88,      /* squared, the steps of the search through one part */
    SWITCH_FRAME_SIZE = 128, /* how much above its return address a switch's own frame may use */
    MAX_GAP_AFTER_SWITCH = 2048, /* so many bytes without a return address are no longer a stack */
    MAX_SAVED_WORDS = 529,       /* below a call, in which a register is sought */
    WORDS_AFTER_FIRST_LEAD = 8,
    MAX_INLINED_FRAME_WORDS = 64,
    MAX_SEARCH_READS = 4096, /* in one sample */
};

_Static_assert(SEARCH_ROUNDS *SEARCH_ROUNDS >= STACK_CHUNK_SIZE / sizeof(__u64) + MAX_SEARCH_READS,
               "each step passes a word or spends a read");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_SWITCHING_PROGRAMS);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(struct program_switches));
} stack_switches SEC(".maps");

struct switch_search {
    /* For the sample. */
    __u64 registers[REGISTER_COUNT];
    __u64 first_stack_start, first_stack_top, thread_stack_start, thread_stack_top;
    __u64 leads[MAX_LEADS]; /* stack pointers */
    __u32 lead_count, reads_left;

    /* For the span. */
    __u64 span_sp, slot_addr; /* the word that is looked at */
    __u64 last_code_slot_addr, last_rejected;
    __u32 span_lead_count;
    __u32 has_switch;

    /* For one return address. */
    __u64 return_addr, code;
    struct stack_switch match;
    __u64 base, lead, saved_addr, saved_end_addr, frame_addr, frame_end_addr;
    __u32 is_candidate; /* it may be a switch's, and is being looked into */
    __u32 match_index, is_matched, saved_words_left, is_frame, has_foreign_lead;

    struct program_switches program;
};

DEFINE_PER_CPU(switch_scratch, struct switch_search);

static __always_inline bool is_on_own_stack(const struct switch_search *search, __u64 addr)
{
    return addr - search->first_stack_start < search->first_stack_top - search->first_stack_start ||
           addr - search->thread_stack_start <
               search->thread_stack_top - search->thread_stack_start;
}

/* The words between one stack and the next may lie on neither, so each is sent by itself. */
static __always_inline bool load_and_send(struct capture *capture, __u64 *word, __u64 addr)
{
    struct {
        struct record_header header;
        __u64 start_addr, word;
    } part = { .start_addr = addr };
    if (!may_be_user_addr(addr) || read_user(capture, &part.word, sizeof(part.word), addr))
        return false;
    send_part(capture, &part, sizeof(part), RECORD_STACK_PART);
    *word = part.word;
    return true;
}

DEFINE_STEP(load_lead)
{
    struct switch_search *search = only_value(&switch_scratch);
    if (!search)
        return 1;
    const struct stack_switch *match = &search->match;
    __u64 lead = search->base;
    search->lead = 0;
#pragma nounroll
    for (__u32 i = 0; i < MAX_SWITCH_LOADS && i < match->load_count; i++)
        if (!load_and_send(capture, &lead, lead + match->load_offsets[i]))
            return 1;
    if (may_be_user_addr(lead))
        search->lead = lead;
    return 1;
}

static __always_inline void add_lead(struct switch_search *search)
{
    bool is_foreign = !is_on_own_stack(search, search->lead);
    /* Deep recursion through callbacks leads to the same stacks again and again. */
    bool has_room = search->span_lead_count++ < MAX_LEADS_PER_SPAN ||
                    (is_foreign && !is_on_own_stack(search, search->slot_addr));
    search->has_switch = true;
    search->has_foreign_lead |= is_foreign;
    if (has_room && search->lead_count < MAX_LEADS)
        search->leads[search->lead_count++ % MAX_LEADS] = search->lead;
}

DEFINE_STEP(find_return_address)
{
    struct switch_search *search = only_value(&switch_scratch);
    const struct stack_copy *copy = only_value(&stack_scratch);
    __u64 word = 0, code = 0;
    if (!search || !copy || !search->reads_left || search->frame_addr >= search->frame_end_addr)
        return 1;
    search->reads_left--;
    if (read_user(capture, &word, sizeof(word), search->frame_addr))
        return 1;
    search->frame_addr += sizeof(word);
    word = strip_return_address(word);
    if (search->match.is_inlined ? !is_program_code(copy, word) : !may_be_user_addr(word))
        return 0;
    read_user(capture, &code, sizeof(code), word - sizeof(code));
    search->is_frame = ends_in_call(code);
    return search->is_frame;
}

/* Takes `base` for the register's value if it leads to a frame on another stack. */
DEFINE_STEP(try_register_value)
{
    struct switch_search *search = only_value(&switch_scratch);
    const struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !copy)
        return 1;
    search->is_frame = false;
    repeat(capture, load_lead, 1);
    __u64 lead = search->lead, end = copy->may_extend_to ? search->slot_addr : copy->end_addr;
    if (!lead || lead % sizeof(__u64) || lead - search->span_sp < end - search->span_sp)
        return 1;
    search->frame_addr = lead + search->match.cfa_offset - sizeof(__u64);
    search->frame_end_addr = search->frame_addr + sizeof(__u64);
    if (search->match.is_inlined) {
        search->frame_addr = lead;
        search->frame_end_addr = lead + MAX_INLINED_FRAME_WORDS * sizeof(__u64);
    }
    repeat(capture, find_return_address, MAX_INLINED_FRAME_WORDS);
    if (search->is_frame)
        add_lead(search);
    return 1;
}

DEFINE_STEP(try_next_switch)
{
    struct switch_search *search = only_value(&switch_scratch);
    if (!search || search->match_index >= search->program.count)
        return 1;
    const struct stack_switch *known =
        &search->program.switches[search->match_index++ % MAX_SWITCHES];
    if ((search->code & known->code_mask) != known->code ||
        (!known->is_inlined && search->return_addr % CODE_PAGE_SIZE != known->page_offset))
        return 0;
    search->match = *known;
    search->last_rejected = 0;
    search->is_matched = true;
    return 1;
}

/* Ends the span, whose top was unknown, just above the word that is looked at. */
static __always_inline void end_span(const struct switch_search *search, struct stack_copy *copy)
{
    __u64 end_addr = search->slot_addr + SWITCH_FRAME_SIZE;
    copy->end_addr = end_addr;
    copy->may_extend_to = 0;
    if (end_addr - copy->part.start_addr < copy->part_size)
        copy->part_size = end_addr - copy->part.start_addr;
}

DEFINE_STEP(match_return_address)
{
    struct switch_search *search = only_value(&switch_scratch);
    if (!search)
        return 1;
    search->last_rejected = search->return_addr;
    search->match_index = search->is_matched = search->has_foreign_lead = 0;
    if (!read_user(capture, &search->code, sizeof(search->code), search->return_addr))
        repeat(capture, try_next_switch, MAX_SWITCHES);
    return 1;
}

static __always_inline void follow_switch(struct capture *capture, struct switch_search *search)
{
    __u64 number = search->match.base_register;
    barrier_var(number);
    if (number == REGISTER_SP) {
        search->base = search->slot_addr + sizeof(__u64);
        repeat(capture, load_lead, 1);
        if (search->lead)
            add_lead(search);
    } else if (number < REGISTER_COUNT) {
        search->base = search->registers[number];
        repeat(capture, try_register_value, 1);
        search->saved_addr = search->slot_addr;
        search->saved_end_addr = search->span_sp - RED_ZONE_SIZE;
        search->saved_words_left = MAX_SAVED_WORDS;
    }
}

/* The first callee that uses the register has saved it, among others that may look as good. */
static __always_inline void try_saved_word(struct capture *capture, struct switch_search *search)
{
    search->reads_left--;
    search->saved_words_left--;
    search->saved_addr -= sizeof(__u64);
    read_user(capture, &search->base, sizeof(search->base), search->saved_addr);
    repeat(capture, try_register_value, 1);
    __u64 end_addr = search->saved_addr - WORDS_AFTER_FIRST_LEAD * sizeof(__u64);
    if (search->is_frame && end_addr > search->saved_end_addr)
        search->saved_end_addr = end_addr;
}

static __always_inline bool is_part_scanned(const struct switch_search *search,
                                            const struct stack_copy *copy)
{
    return search->slot_addr + sizeof(__u64) > copy->part.start_addr + copy->part_size;
}

/* Stops at a candidate, and leaves `slot_addr` there. */
DEFINE_STEP(scan_words)
{
    struct switch_search *search = only_value(&switch_scratch);
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !copy)
        return 1;
    if (search->has_switch && copy->may_extend_to &&
        search->slot_addr - search->last_code_slot_addr > MAX_GAP_AFTER_SWITCH)
        end_span(search, copy);
#pragma nounroll
    for (int i = 0; i < WORDS_PER_STEP; i++, search->slot_addr += sizeof(__u64)) {
        __u64 offset = search->slot_addr - copy->part.start_addr;
        barrier_var(offset);
        if (offset > STACK_CHUNK_SIZE - sizeof(__u64) || is_part_scanned(search, copy))
            return 1;
        __u64 word = strip_return_address(*(const __u64 *)(copy->part.bytes + offset));
        __u64 bits = search->program.page_offsets[word % CODE_PAGE_SIZE / 64];
        if (!(bits >> word % 64 & 1) && !is_program_code(copy, word))
            continue;
        search->last_code_slot_addr = search->slot_addr;
        search->return_addr = word;
        if ((bits >> word % 64 & 1 || search->program.has_inlined) && may_be_user_addr(word) &&
            word != search->last_rejected)
            search->is_candidate = true;
        else
            search->slot_addr += sizeof(__u64);
        break;
    }
    return 0;
}

/*
 * Scans a few words, or tries one saved word for the last candidate. One loop does both, since
 * older verifiers allow calls to nest only 8 deep.
 */
DEFINE_STEP(advance_search)
{
    struct switch_search *search = only_value(&switch_scratch);
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !copy)
        return 1;
    if (search->is_candidate) {
        try_saved_word(capture, search);
    } else {
        repeat(capture, scan_words, 1);
        if (!search->is_candidate)
            return is_part_scanned(search, copy);
        search->saved_words_left = 0;
        repeat(capture, match_return_address, 1);
        if (search->is_matched)
            follow_switch(capture, search);
    }
    if (search->saved_words_left && search->reads_left &&
        search->saved_addr > search->saved_end_addr)
        return 0;
    /*
     * A stack that leads to a foreign one ends there. One that leads to the thread's own may go on,
     * since a callback that has long returned leaves such a call behind.
     */
    if (search->has_foreign_lead && copy->may_extend_to)
        end_span(search, copy);
    search->is_candidate = false;
    search->slot_addr += sizeof(__u64);
    return 0;
}

DEFINE_STEP(advance_search_further)
{
    repeat(capture, advance_search, SEARCH_ROUNDS);
    const struct switch_search *search = only_value(&switch_scratch);
    const struct stack_copy *copy = only_value(&stack_scratch);
    return !search || !copy || is_part_scanned(search, copy);
}

/* Looks through the part that has just been read, and may shorten it or move the span's end. */
static __always_inline void find_switches(struct capture *capture, struct stack_copy *copy)
{
    struct switch_search *search = only_value(&switch_scratch);
    if (!search)
        return;
    if (search->slot_addr < copy->part.start_addr)
        search->slot_addr = copy->part.start_addr;
    search->is_candidate = false;
    repeat(capture, advance_search_further, SEARCH_ROUNDS);
    __u64 part_end = copy->part.start_addr + copy->part_size;
    if (part_end == copy->end_addr && copy->end_addr < copy->may_extend_to &&
        (search->program.has_library_stacks ||
         part_end - search->last_code_slot_addr < STACK_CHUNK_SIZE))
        copy->end_addr += STACK_CHUNK_SIZE;
}

/* The word below the stack pointer is looked at too: a call that has just returned left it. */
static __always_inline void switch_search_aim(struct switch_search *search, __u64 sp)
{
    search->span_sp = search->last_code_slot_addr = sp;
    search->slot_addr = sp - sizeof(__u64);
    search->span_lead_count = search->has_switch = 0;
}

/* False, at almost no cost, unless the program is known to switch stacks. */
static __always_inline bool switch_search_begin(const struct user_snapshot *user)
{
    const struct control *control = only_value(&control_map);
    if (!control || !control->has_stack_switches)
        return false;
    const struct program_switches *known = bpf_map_lookup_elem(&stack_switches, &user->program_key);
    struct switch_search *search = only_value(&switch_scratch);
    if (!known || !search)
        return false;
    bpf_probe_read_kernel(&search->program, sizeof(search->program), known);
    bpf_probe_read_kernel(search->registers, sizeof(search->registers), user->registers);
    search->lead_count = search->last_rejected = 0;
    search->reads_left = MAX_SEARCH_READS;
    return true;
}
