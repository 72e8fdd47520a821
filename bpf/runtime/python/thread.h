/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds a thread's state in an interpreter, its name in `threading`, and its running greenlet. */
#pragma once

#include "runtime/python/objects.h"

enum {
    /* New states go to the head of the list, so a thread that had none looks there first. */
    PYTHON_NEWEST_THREADS = 16,
    PYTHON_SEARCH_EVERY_NS = 100 * 1000 * 1000,

    /* From the thread pointer to its vector of thread-local blocks, in glibc and in musl. */
    MAX_THREAD_BLOCK_WORDS = 512,
    GREENLET_BLOCK_WORDS = 4,
    GREENLET_OBJECT_WORDS = 3, /* after the header; the last points to its C++ object */
    GREENLET_INNER_WORDS = 40,
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, struct python_thread);
} python_threads SEC(".maps");

static __always_inline void load_thread(struct python_walk *walk)
{
    walk->thread_key = mix_word(mix_word(walk->salt, walk->tid), walk->interpreter);
    const struct python_thread *known = bpf_map_lookup_elem(&python_threads, &walk->thread_key);
    walk->thread = known ? *known : (struct python_thread){ 0 };
    walk->thread_has_changed = false;
}

static __always_inline void store_thread(struct python_walk *walk)
{
    if (walk->thread_has_changed)
        bpf_map_update_elem(&python_threads, &walk->thread_key, &walk->thread, BPF_ANY);
}

/* Returns the frame that it runs, or 0. */
static __always_inline __u64 enter_cframe(const struct capture *capture, struct python_walk *walk,
                                          const struct python_layout *layout, __u64 cframe)
{
    if (read_raw_through(capture, walk, cframe, layout->cframe_previous))
        return 0;
    walk->cframe = cframe;
    walk->previous_cframe = raw_field(walk, __u64, layout->cframe_previous);
    return raw_field(walk, __u64, layout->cframe_frame);
}

/*
 * Takes the state at `cursor` if it is this thread's and runs a frame. That it is ours is not
 * enough: until a new thread starts, some versions put its creator's id into its state.
 */
DEFINE_PYTHON_STEP(py_try_thread)
{
    __u64 state = walk->cursor;
    if (!state || !walk->left-- || read_raw_through(capture, walk, state, layout->thread_id))
        return 1;
    walk->rounds++;
    walk->cursor = raw_field(walk, __u64, layout->thread_next);
    if (raw_field(walk, __u64, layout->thread_id) != walk->thread_id ||
        raw_field(walk, __u64, layout->thread_interpreter) != walk->interpreter)
        return 0;
    walk->found = state;
    walk->frame = raw_field(walk, __u64, layout->thread_frame);
    if (layout->cframe_previous)
        walk->frame = enter_cframe(capture, walk, layout, walk->frame);
    walk->base_frame =
        layout->thread_base_frame ? raw_field(walk, __u64, layout->thread_base_frame) : 0;
    if (walk->frame == walk->base_frame)
        walk->frame = 0;
    return walk->frame != 0;
}

DEFINE_LONG_LOOP(py_try_thread)

/*
 * A pass meets a process's threads from the oldest on, and the list runs the other way. Without
 * this, its first would search the list once for each of them.
 */
static __always_inline void try_next_newer_thread(struct capture *capture, struct python_walk *walk,
                                                  const struct python_layout *layout)
{
#ifdef CAPTURE_OTHER_TASK
    if (walk->last_state_pid != walk->pid || !walk->last_state)
        return;
    walk->cursor = read_word(capture, walk->last_state + layout->thread_previous);
    walk->left = 1;
    run_step(capture, py_try_thread);
#endif
}

static __always_inline void search_threads(struct capture *capture, struct python_walk *walk,
                                           const struct python_layout *layout)
{
    walk->cursor = read_word(capture, walk->interpreter + layout->interpreter_threads);
    walk->left = PYTHON_NEWEST_THREADS;
    if (capture->time_ns >= walk->thread.next_full_search_ns) {
        walk->left = LONG_LOOP_ROUNDS;
        walk->thread.next_full_search_ns = capture->time_ns + PYTHON_SEARCH_EVERY_NS;
        walk->thread_has_changed = true;
    }
    repeat_long(capture, py_try_thread);
}

/* Sets `frame` to the thread's innermost in `interpreter`, or to 0. The GIL plays no part. */
static __always_inline void find_top_frame(struct capture *capture, struct python_walk *walk,
                                           const struct python_layout *layout)
{
    struct python_thread *thread = &walk->thread;
    walk->frame = walk->found = 0;
    walk->cursor = thread->state;
    walk->left = 1;
    run_step(capture, py_try_thread);
    if (!walk->frame)
        try_next_newer_thread(capture, walk, layout);
    if (!walk->frame)
        search_threads(capture, walk, layout);
    walk->last_state = walk->found;
    walk->last_state_pid = walk->pid;
    if (walk->found != thread->state) {
        thread->state = walk->found;
        walk->thread_has_changed = true;
    }
}

/*
 * Seeks threading._active among the modules that are new since the last try. An import moves its
 * module to the end of sys.modules as it finishes, so one that was met half made comes again.
 */
DEFINE_PYTHON_STEP(py_find_active_threads)
{
    struct python_thread *thread = &walk->thread;
    __u64 modules = read_word(capture, walk->interpreter + layout->interpreter_modules);
    if (open_dict(capture, walk, layout, modules))
        return 1;
    want_key(walk, "threading");
    if (walk->dict.entries == thread->module_entries)
        walk->cursor = thread->module_count;
    if (walk->cursor == walk->dict.entry_count)
        return 1;
    thread->module_entries = walk->dict.entries;
    thread->module_count = walk->dict.entry_count;
    walk->thread_has_changed = true;
    repeat_long(capture, py_try_key);
    __u64 module = walk->found;
    if (!module ||
        open_dict(capture, walk, layout, read_word(capture, module + layout->module_dict)))
        return 1;
    thread->active_threads = find_key(capture, walk, "_active");
    return 0;
}

/* Sets `found` to the name of the thread's Thread object. */
static __always_inline bool find_thread_name(struct capture *capture, struct python_walk *walk,
                                             const struct python_layout *layout)
{
    if (!walk->thread.active_threads)
        run_step(capture, py_find_active_threads);
    if (open_dict(capture, walk, layout, walk->thread.active_threads))
        return false;
    __u64 object = find_number(capture, walk, walk->thread_id);
    return object && !open_attributes(capture, walk, layout, object) &&
           is_string(capture, layout, find_key(capture, walk, "_name"));
}

/* Sets `digest` to the key of the thread's name. */
static __always_inline int digest_thread_name(struct capture *capture, struct python_walk *walk)
{
    walk->digest = first_digest(capture, walk);
    return digest_string(capture, walk, walk->thread.name);
}

DEFINE_PYTHON_STEP(py_search_thread_name)
{
    struct python_thread *thread = &walk->thread;
    walk->thread_has_changed |= thread->name_slot != 0;
    thread->name_slot = 0;
    if (!find_thread_name(capture, walk, layout))
        return 1;
    thread->name = walk->found;
    if (digest_thread_name(capture, walk))
        return 1;
    thread->name_slot = walk->found_slot;
    thread->name_key = walk->digest;
    thread->next_name_search_ns = capture->time_ns + PYTHON_SEARCH_EVERY_NS;
    walk->thread_has_changed = true;
    return 0;
}

/*
 * A thread may take a new name for each job, so every sample checks the one that was found. The
 * search is repeated now and then, since the attributes can move and leave the old name behind.
 */
static __always_inline void name_thread(struct capture *capture, struct python_walk *walk)
{
    const struct python_thread *thread = &walk->thread;
    bool is_current = thread->name_slot && capture->time_ns < thread->next_name_search_ns &&
                      read_word(capture, thread->name_slot) == thread->name &&
                      !digest_thread_name(capture, walk) && walk->digest == thread->name_key;
    if (!is_current && run_step(capture, py_search_thread_name))
        return;
    __u64 key = walk->piece_record.piece.key = thread->name_key;
    __u64 *slot = sent_slot(key);
    if (slot &&
        (*slot == key || !send_string(capture, walk, PYTHON_PIECE_THREAD_NAME, thread->name)))
        *slot = walk->part_record.part.thread_name = key;
}

/*
 * Takes `object` if it is greenlet's state for a thread. That starts with the main greenlet, whose
 * C++ object points back to it; where within that object differs by release.
 */
DEFINE_PYTHON_STEP(py_try_greenlet_state)
{
    __u64 state = walk->object;
    __u64 size = layout->object_type + (1 + GREENLET_OBJECT_WORDS) * sizeof(__u64);
    __u64 main = may_be_pointer(state) ? read_word(capture, state) : 0;
    if (!may_be_pointer(main) || read_raw(capture, walk, main, size))
        return 0;
    __u64 type = raw_field(walk, __u64, layout->object_type);
    __u64 inner = raw_field(walk, __u64, size - sizeof(__u64));
    if (!may_be_pointer(type) || read_word(capture, type + layout->type_basic_size) != size ||
        read_raw(capture, walk, inner, GREENLET_INNER_WORDS * sizeof(__u64)))
        return 0;
#pragma unroll
    for (int i = 0; i < GREENLET_INNER_WORDS; i++) {
        if (((__u64 *)walk->raw)[i] == state) {
            walk->thread.greenlet_state = state;
            walk->thread.main_greenlet = main;
            return 1;
        }
    }
    return 0;
}

DEFINE_PYTHON_STEP(py_try_block_word)
{
    walk->object = walk->words[walk->found++ % GREENLET_BLOCK_WORDS];
    return run_step(capture, py_try_greenlet_state);
}

DEFINE_PYTHON_STEP(py_try_thread_block)
{
    if (!walk->left--)
        return 1;
    walk->rounds++;
    walk->cursor += sizeof(__u64);
    __u64 block = read_word(capture, walk->cursor);
    if (may_be_pointer(block) &&
        !read_user(capture, walk->words, GREENLET_BLOCK_WORDS * sizeof(__u64), block))
        repeat(capture, py_try_block_word, GREENLET_BLOCK_WORDS);
    return walk->thread.greenlet_state != 0;
}

DEFINE_LONG_LOOP(py_try_thread_block)

/* greenlet exports no way to its state, but keeps a pointer to it in thread-local storage. */
static __always_inline void find_greenlet_state(struct capture *capture, struct python_walk *walk)
{
    __u64 blocks = read_word(capture, walk->tls_vector_slot);
    if (!blocks)
        return;
    /* glibc has two words a block, after their count. musl has one, and the count at index 0. */
    __u64 glibc_count = read_word(capture, blocks - 2 * sizeof(__u64));
    __u64 words = glibc_count && glibc_count < MAX_THREAD_BLOCK_WORDS ? 2 * glibc_count
                                                                      : read_word(capture, blocks);
    walk->cursor = blocks;
    walk->left = words % MAX_THREAD_BLOCK_WORDS;
    repeat_long(capture, py_try_thread_block);
}

DEFINE_PYTHON_STEP(py_find_greenlet)
{
    struct python_thread *thread = &walk->thread;
    /* Each greenlet has a root of its own, so a thread that keeps its root needs no new search. */
    if (!thread->greenlet_state && thread->root_code != walk->last_code) {
        thread->root_code = walk->last_code;
        walk->thread_has_changed = true;
        find_greenlet_state(capture, walk);
    }
    __u64 *main_and_current = walk->words;
    if (!thread->greenlet_state ||
        read_user(capture, main_and_current, 2 * sizeof(__u64), thread->greenlet_state))
        return 1;
    if (main_and_current[0] != thread->main_greenlet) {
        thread->greenlet_state = 0;
        walk->thread_has_changed = true;
        return 1;
    }
    walk->part_record.part.greenlet = main_and_current[1];
    return 0;
}
