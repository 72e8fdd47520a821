/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tells whether a thread holds an interpreter's GIL, or waits for it. */
#pragma once

#include "futex.h"
#include "runtime/lock.h"
#include "runtime/python/walk.h"

/*
 * From 3.12 each interpreter has room for a GIL. One that shares another's leaves it empty, and a
 * free-threaded build never locks it while it is off. Versions before 3.13 do not publish the
 * offsets, so the GIL counts only if it points to a thread state, as a true one does.
 */
DEFINE_PYTHON_STEP(py_check_gil)
{
    struct python_part *part = &walk->part_record.part;
    __u64 base = layout->minor >= 12 ? walk->interpreter
                                     : walk->process.bias + walk->process.interpreter.runtime_vaddr;
    __u64 gil = base + layout->gil_start;
    __u16 holder_offset = layout->gil_holder - layout->gil_start;
    __u16 locked_offset = layout->gil_locked - layout->gil_start;
    if (part->gil_role || read_raw(capture, walk, gil, layout->gil_size))
        return 0;
    __u64 holder = raw_field(walk, __u64, holder_offset);
    __u32 locked = raw_field(walk, __u32, locked_offset);
    if (locked > 1 || !may_be_pointer(holder))
        return 0;
    if (locked && read_word(capture, holder + layout->thread_id) == walk->thread_id) {
        part->gil_role = PYTHON_GIL_HELD;
    } else if (walk->futex_addr - gil < layout->gil_size) {
        /* At one of its conditions, or at a mutex that guards one. */
        part->gil_role = PYTHON_GIL_AWAITED;
        note_awaited_lock(
            &(struct runtime_lock){ gil, locked_offset, holder_offset, layout->thread_id, "GIL" });
    }
    return 0;
}
