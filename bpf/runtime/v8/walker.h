/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Follows the frame pointer, and says whose each JavaScript frame is before the collector can move
 * its function. User space joins the entries to its own unwinding by their addresses, so a mistake
 * here costs a name and never a caller.
 */
#pragma once

#include "runtime/interpreter.h"
#include "runtime/v8/names.h"

enum {
    V8_FRAME_BELOW = __builtin_offsetof(struct v8_frame, caller_frame),
    V8_FUNCTION_BELOW = V8_FRAME_BELOW - __builtin_offsetof(struct v8_frame, function),
    V8_ENTRY_KIND = 2,
    V8_CONSTRUCT_ENTRY_KIND = 4,
    V8_KIND_LIMIT = 256,
    V8_SCAN_SHIFT = 16, /* a scan goes so far from the last frame, and takes no larger frame */
    V8_BYTECODE_OFFSET_LIMIT = 1 << 28,
};

/* Sets `digest.value`, or else clears `digest.addr`. */
DEFINE_V8_STEP(v8_take_digest)
{
    __u64 addr = v8->digest.addr;
    if (addr < 0x10000 || addr >> USER_ADDRESS_BITS ||
        read_user(capture, v8->words, 2 * V8_DIGEST_REACH, addr - V8_DIGEST_REACH))
        v8->digest.addr = 0;
    v8->digest.value = v8_digest_of(v8->words);
    return 0;
}

static __always_inline struct v8_digest v8_digest_at(struct capture *capture, struct v8_walk *v8,
                                                     __u64 addr)
{
    if (addr != v8->digest.addr) {
        v8->digest.addr = addr;
        run_step(capture, v8_take_digest);
    }
    return v8->digest;
}

/* Gives `entry.key` its part of `script`. Returns 0 if that is one. */
DEFINE_V8_STEP(v8_read_script)
{
    struct v8_recent *recent = v8_recent_slot(v8, v8->script);
    if (recent->addr != v8->script || recent->walk_number != v8->number) {
        __u64 size = V8_SCRIPT_ID + sizeof(__u64), type = v8_read(capture, v8, v8->script, size);
        /* Up to V8 11, a debugger or coverage puts an object of its own in between. */
        if (type == v8->layout.debug_info_type)
            type = v8_read(capture, v8, v8_word(v8, V8_DEBUG_INFO_SCRIPT), size);
        if (type != v8->layout.script_type)
            return 1;
        v8->script = v8->object;
        __u32 length = v8_string_length(capture, v8_word(v8, V8_SCRIPT_SOURCE));
        recent = v8_recent_slot(v8, v8->script);
        *recent = (struct v8_recent){ v8->script, v8->number, v8_word(v8, V8_SCRIPT_ID) | length };
    }
    v8->entry.key.script_id = recent->value >> 32;
    v8->entry.key.source_length = (__u32)recent->value;
    return 0;
}

/* Puts `frame.function` into `entry`. Returns 0 if it is a function of a script. */
DEFINE_V8_STEP(v8_read_function)
{
    const struct v8_layout *layout = &v8->layout;
    __u64 type = v8_read(capture, v8, v8->frame.function, layout->function_shared + sizeof(__u64));
    if (type - layout->function_type >= V8_FUNCTION_TYPE_COUNT ||
        v8_read(capture, v8, v8_word(v8, layout->function_shared),
                layout->shared_literal_id + sizeof(__u32)) != layout->shared_type)
        return 1;
    v8->is_in_javascript = true;
    v8->entry.shared_addr = v8->object;
    v8->entry.key.literal_id = v8_word(v8, layout->shared_literal_id) >> 32;
    v8->function_data = v8_word(v8, V8_SHARED_DATA);
    v8->scope = v8_word(v8, layout->shared_scope);
    v8->script = v8_word(v8, layout->shared_script);
    return run_step(capture, v8_read_script);
}

DEFINE_V8_STEP(v8_send_entries)
{
    struct v8_part *part = &v8->part_record.part;
    __u64 count = part->entry_count;
    barrier_var(count);
    if (count > V8_ENTRIES_PER_PART)
        return 1;
    long result =
        send_part(capture, &v8->part_record,
                  sizeof(struct record_header) + sizeof(*part) + count * sizeof(struct v8_entry),
                  RECORD_RUNTIME_PART + RUNTIME_V8);
    part->entry_count = 0;
    return result != 0;
}

/* Sets the entry's offset if the frame looks interpreted. */
DEFINE_V8_STEP(v8_read_bytecode_offset)
{
    __u64 bytecode = v8->frame.bytecode, offset = v8->frame.bytecode_offset >> 32;
    if (v8->entry.frame_addr - V8_FRAME_BELOW < v8->sp || (__u32)v8->frame.bytecode_offset ||
        offset >= V8_BYTECODE_OFFSET_LIMIT ||
        (bytecode != v8->function_data &&
         v8_read(capture, v8, bytecode, sizeof(__u64)) != v8->layout.bytecode_type))
        return 0;
    /* The interpreter saves its place in the frame only before a call. */
    if (v8->bytecode_register == bytecode && v8->offset_register >= v8->layout.bytecode_start - 1 &&
        v8->offset_register < V8_BYTECODE_OFFSET_LIMIT)
        offset = v8->offset_register;
    v8->entry.bytecode_offset = offset;
    return 0;
}

/* Adds an entry for `frame`, which lies at `entry.frame_addr`. Returns 0 if it is a function's. */
DEFINE_V8_STEP(v8_add_entry)
{
    struct v8_entry *entry = &v8->entry;
    if (!v8_is_pointer(v8->frame.function) || run_step(capture, v8_read_function))
        return 1;
    entry->bytecode_offset = 0;
    entry->return_addr = v8->frame.return_addr;
    if (entry->frame_addr)
        run_step(capture, v8_read_bytecode_offset);
    entry->digest = v8_digest_at(capture, v8, v8->code_addr);
    run_step(capture, v8_send_names);
    v8->part_record.entries[v8->part_record.part.entry_count++ % V8_ENTRIES_PER_PART] = *entry;
    return 0;
}

/*
 * For native code that keeps no frame pointer. Sets `frame_addr` to the next word that points a
 * little up the stack and has two objects below it, or to 0. It takes no branch for a word.
 */
DEFINE_V8_STEP(v8_scan)
{
    __u64 addr = v8->scan_addr, found = 0;
    if (addr >= v8->scan_end_addr || addr >= v8->stack_end_addr ||
        read_user(capture, v8->scanned, sizeof(v8->scanned), addr))
        return 1;
#pragma unroll
    for (int i = V8_SCAN_WORDS - 1; i >= 0; i--) {
        const __u64 *words = &v8->scanned[i];
        __u64 frame_addr = addr + V8_FUNCTION_BELOW + i * sizeof(__u64);
        __u64 faults = (words[2] - frame_addr) >> V8_SCAN_SHIFT | (~(words[0] & words[1]) & 1);
        faults--;
        barrier_var(faults);
        __u64 is_frame = (__u64)((__s64)faults >> 63);
        barrier_var(is_frame);
        found ^= (found ^ frame_addr) & is_frame;
    }
    v8->frame_addr = found;
    v8->scan_addr = found ? found - sizeof(__u64) : addr + V8_SCAN_WORDS * sizeof(__u64);
    return 0;
}

static __always_inline int v8_end(struct v8_walk *v8, enum walked_end end)
{
    v8->part_record.part.end = end;
    return 1;
}

static __always_inline void v8_allow_scan_from(struct v8_walk *v8, __u64 addr)
{
    v8->scan_addr = addr;
    v8->scan_end_addr = addr + (1 << V8_SCAN_SHIFT);
}

/* Goes on to the caller of `frame`, or past the native code that has entered JavaScript there. */
DEFINE_V8_STEP(v8_leave_frame)
{
    __u64 frame_addr = v8->frame_addr, kind = v8->frame.context;
    v8->floor_addr = frame_addr + sizeof(__u64);
    v8->frame_addr = v8->frame.caller_frame;
    v8->code_addr = v8->frame.return_addr;
    v8->bytecode_register = 0;
    if (!v8->is_in_javascript || (kind != V8_ENTRY_KIND && kind != V8_CONSTRUCT_ENTRY_KIND))
        return 0;
    v8->is_in_javascript = false;
    v8->code_addr = 0;
    v8_allow_scan_from(v8, frame_addr);
    if (read_user(capture, &v8->frame_addr, sizeof(__u64), frame_addr - V8_ENTRY_LINK))
        return v8_end(v8, WALKED_BROKEN);
    return v8->frame_addr ? 0 : v8_end(v8, WALKED_WHOLE);
}

DEFINE_V8_STEP(v8_walk_frame)
{
    if (v8->part_record.part.entry_count >= V8_ENTRIES_PER_PART &&
        run_step(capture, v8_send_entries))
        return v8_end(v8, WALKED_RING_FULL);
    /* Stale frames lead past live ones, so a scan never goes back to following. */
    if (v8->is_scanning && run_step(capture, v8_scan))
        return v8_end(v8, WALKED_WHOLE);
    __u64 frame_addr = v8->entry.frame_addr = v8->frame_addr;
    if (frame_addr % sizeof(__u64) || frame_addr - v8->floor_addr > MAX_STACK_SIZE ||
        run_step(capture, v8_copy_frame)) {
        v8->is_scanning = true;
        v8->bytecode_register = 0;
        return 0;
    }
    /* What lies below the stack pointer is left over from another call. */
    if (frame_addr - V8_FUNCTION_BELOW < v8->sp)
        v8->frame.context = V8_KIND_LIMIT;
    if (v8->frame.context >= V8_KIND_LIMIT)
        v8->is_in_javascript = false;
    if (v8_is_pointer(v8->frame.context) && !run_step(capture, v8_add_entry)) {
        v8_allow_scan_from(v8, frame_addr);
        /* The next frame of a scan may not be the caller's. A digest holds its address, and is
         * then not used. */
        v8->code_addr = v8->frame.return_addr;
    }
    return v8->is_scanning ? 0 : run_step(capture, v8_leave_frame);
}

DEFINE_SQUARED_LOOP(v8_walk_frame, WALK_LOOP_SIDE)

/*
 * Compiled code has no frame in its first and last instructions. At first its function is in a
 * register, which `frame` has, and at last just below the stack pointer.
 */
DEFINE_V8_STEP(v8_add_frameless)
{
    struct v8_part *part = &v8->part_record.part;
    part->leaf = v8_digest_at(capture, v8, part->leaf.addr);
    part->top = v8_digest_at(capture, v8,
                             ARCH_HAS_LINK_REGISTER ? part->top.addr : read_word(capture, v8->sp));
    v8->entry.frame_addr = v8->code_addr = 0;
    run_step(capture, v8_add_entry);
    __u64 frame_addr = v8->frame_addr == v8->sp ? v8->sp : v8->sp - sizeof(__u64);
    v8->frame.function = read_word(capture, frame_addr - V8_FUNCTION_BELOW);
    run_step(capture, v8_add_entry);
    v8->is_in_javascript = false;
    return 0;
}

static __always_inline bool send_v8_stack(struct capture *capture, struct task_struct *task,
                                          const struct sample_record *sample)
{
    struct v8_walk *v8 = only_value(&v8_scratch);
    const struct walk *walk = walk_begin(capture, task, sample, RUNTIME_V8);
    if (!v8 || !walk)
        return true;
    const __u64 *registers = sample->user.registers;
    v8->layout = *(const struct v8_layout *)walk->process.interpreter.layout;
    v8->number++;
    v8->sp = v8->floor_addr = registers[REGISTER_SP];
    v8->frame_addr = registers[REGISTER_FP];
    v8->stack_end_addr = v8->sp < sample->id.first_stack_top ? sample->id.first_stack_top : ~0ULL;
    v8_allow_scan_from(v8, v8->sp);
    v8->is_scanning = false;
    v8->bytecode_register = registers[V8_BYTECODE_REGISTER];
    v8->offset_register = registers[V8_BYTECODE_OFFSET_REGISTER];
    v8->frame.function = registers[V8_FUNCTION_REGISTER];
    v8->digest.addr = 0;
    v8->piece_record.names.thread =
        (struct v8_thread){ sample->thread_start_ns, sample->id.tid, sample->id.exec_count };
    v8->part_record.part = (struct v8_part){ { registers[REGISTER_IP] }, .end = WALKED_TOO_DEEP };
    if (ARCH_HAS_LINK_REGISTER)
        v8->part_record.part.top.addr = strip_return_address(registers[REGISTER_RETURN_ADDRESS]);
    run_step(capture, v8_add_frameless);
    repeat_squared(capture, v8_walk_frame, WALK_LOOP_SIDE);
    return !run_step(capture, v8_send_entries);
}
