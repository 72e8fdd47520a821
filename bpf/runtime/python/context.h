/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads the ContextVars of a thread. Tasks and greenlets swap the thread's context as they switch.
 * A context holds an immutable hash trie, so a walk never meets one that is half changed.
 */
#pragma once

#include "runtime/python/values.h"

enum {
    PYTHON_NODE_BITS = 5,
    PYTHON_NODE_WIDTH = 1 << PYTHON_NODE_BITS,
    PYTHON_NODE_WORDS = 2 * PYTHON_NODE_WIDTH,
    PYTHON_TRIE_DEPTH = 8,
    PYTHON_PENDING_NODES = PYTHON_TRIE_DEPTH * PYTHON_NODE_WIDTH,
};

struct python_trie {
    __u64 root;
    /*
     * The last node that was read. It has a child or 0 in each word; or else pairs, each of which
     * is a variable and its value, or 0 and a child.
     */
    __u64 words[PYTHON_NODE_WORDS];
    __u64 word_count, has_pairs, next_word;
    __u64 pending[PYTHON_PENDING_NODES], pending_count;
    __u64 variable, value;
    __u64 hash; /* of `variable`, less the bits that are used up */
    /* For each wanted name: a bit if its label may yet change, and the value that was sent. */
    __u64 open_names, sent[PYTHON_MAX_WANTED_VARIABLES];
    __u64 name[PYTHON_VARIABLE_NAME_WORDS], name_index;
};

DEFINE_PER_CPU(python_trie_scratch, struct python_trie);
DEFINE_ONE_VALUE(python_wanted, BPF_MAP_TYPE_ARRAY, 0, struct python_wanted_variables);

/* The context that the thread is in, or 0. */
static __always_inline __u64 current_context(const struct capture *capture,
                                             const struct python_walk *walk,
                                             const struct python_layout *layout)
{
    __u64 context = read_word(capture, walk->thread.state + layout->thread_context);
    __u64 type = may_be_pointer(context) ? read_word(capture, context + layout->object_type) : 0;
    return type && read_word(capture, type + layout->type_basic_size) == layout->context_size
               ? context
               : 0;
}

/* Sets `root` to that of the thread's context, and fails if it has no variables. */
DEFINE_PYTHON_STEP(py_open_context)
{
    struct python_trie *trie = only_value(&python_trie_scratch);
    __u64 context = current_context(capture, walk, layout);
    if (!trie || !context ||
        read_raw_through(capture, walk, read_word(capture, context + layout->context_variables),
                         layout->trie_count))
        return 1;
    trie->root = raw_field(walk, __u64, layout->trie_root);
    return !raw_field(walk, __u64, layout->trie_count);
}

/* Reads the node at `object`. One with pairs starts with their size, and leaves its bitmap in
 * `left`. */
DEFINE_PYTHON_STEP(py_read_node)
{
    struct python_trie *trie = only_value(&python_trie_scratch);
    __u64 node = walk->object;
    if (!trie || read_raw(capture, walk, node, layout->node_pairs))
        return 1;
    __u64 count = raw_field(walk, __u64, layout->object_size);
    walk->left = raw_field(walk, __u32, layout->object_size + sizeof(__u64));
    trie->has_pairs = count && count <= PYTHON_NODE_WORDS;
    barrier_var(count);
    if (!count || count > PYTHON_NODE_WORDS)
        count = PYTHON_NODE_WIDTH;
    trie->next_word = trie->word_count = 0;
    if (read_user(capture, trie->words, count * sizeof(__u64),
                  node + (trie->has_pairs ? layout->node_pairs : layout->object_size)))
        return 1;
    trie->word_count = count;
    return 0;
}

/* Takes the next pair's value if it is that of `variable`. */
DEFINE_PYTHON_STEP(py_try_pair)
{
    struct python_trie *trie = only_value(&python_trie_scratch);
    if (!trie || trie->next_word >= trie->word_count)
        return 1;
    const __u64 *pair = &trie->words[trie->next_word & (PYTHON_NODE_WORDS - 2)];
    trie->next_word += 2;
    if (pair[0] == trie->variable)
        trie->value = pair[1];
    return trie->value != 0;
}

static __always_inline __u32 count_bits(__u32 bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* Goes from the node at `object` to the child that `hash` leads to. */
DEFINE_PYTHON_STEP(py_descend)
{
    struct python_trie *trie = only_value(&python_trie_scratch);
    if (!trie || !walk->object || run_step(capture, py_read_node))
        return 1;
    __u32 branch = trie->hash % PYTHON_NODE_WIDTH, bitmap = walk->left;
    trie->hash >>= PYTHON_NODE_BITS;
    if (!trie->has_pairs) {
        walk->object = trie->words[branch];
        return 0;
    }
    /* All are tried, since a node for equal hashes has no bitmap. */
    repeat(capture, py_try_pair, PYTHON_NODE_WIDTH);
    __u64 index = 2 * (__u64)count_bits(bitmap & ((1U << branch) - 1));
    const __u64 *pair = &trie->words[index & (PYTHON_NODE_WORDS - 2)];
    if (trie->value || !(bitmap >> branch & 1) || index >= trie->word_count || pair[0])
        return 1;
    walk->object = pair[1];
    return 0;
}

/* Sets `found` to the value that the ContextVar at `object` has in the thread, or to 0. */
DEFINE_PYTHON_STEP(py_find_variable)
{
    struct python_trie *trie = only_value(&python_trie_scratch);
    walk->found = 0;
    if (!trie || run_step(capture, py_open_context))
        return 1;
    trie->variable = walk->object;
    trie->value = 0;
    __u64 hash = read_word(capture, trie->variable + layout->variable_hash);
    __u32 folded = hash ^ hash >> 32;
    trie->hash = folded == (__u32)-1 ? (__u32)-2 : folded;
    walk->object = trie->root;
    repeat(capture, py_descend, PYTHON_TRIE_DEPTH);
    walk->found = trie->value;
    return !walk->found;
}

/* The address of the value that the ContextVar at that address has in the thread, or 0. */
static __always_inline __u64 find_variable(struct capture *capture, struct python_walk *walk,
                                           __u64 variable)
{
    walk->object = variable;
    run_step(capture, py_find_variable);
    return walk->found;
}

/*
 * Sets `found` if `name` is the next of the wanted ones, and gives the label its key. A second
 * variable of that name, with another value, makes the label ambiguous.
 */
DEFINE_PYTHON_STEP(py_try_wanted_name)
{
    struct python_trie *trie = only_value(&python_trie_scratch);
    const struct python_wanted_variables *wanted = only_value(&python_wanted);
    struct label_part *label = only_value(&label_scratch);
    if (!trie || !wanted || !label || trie->name_index >= wanted->count)
        return 1;
    __u64 index = trie->name_index++ % PYTHON_MAX_WANTED_VARIABLES;
    const struct python_wanted_variable *one = &wanted->items[index];
    __u64 differences = (one->size ^ walk->text.size) | (one->char_size ^ walk->text.char_size);
#pragma unroll
    for (int i = 0; i < PYTHON_VARIABLE_NAME_WORDS; i++)
        differences |= one->name[i] ^ trie->name[i];
    __u64 earlier = trie->sent[index];
    if (differences || !(trie->open_names >> index & 1) || earlier == trie->value)
        return 0;
    bpf_probe_read_kernel(label->key, sizeof(one->key), one->key);
    label->key_size = one->key_size;
    trie->sent[index] = trie->value;
    walk->labelled_names |= 1ULL << index;
    walk->found = !earlier;
    if (earlier) {
        trie->open_names &= ~(1ULL << index);
        label_send(capture, label, LABEL_AMBIGUOUS, 0);
    }
    return 1;
}

/* Sets `found` if `variable` is the first with a wanted name. */
DEFINE_PYTHON_STEP(py_match_variable)
{
    struct python_trie *trie = only_value(&python_trie_scratch);
    walk->found = 0;
    if (!trie)
        return 1;
    walk->object = read_word(capture, trie->variable + layout->variable_name);
    if (run_step(capture, py_open_string))
        return 1;
    __u64 size = walk->text.size, offset = walk->text.raw_offset;
    __builtin_memset(trie->name, 0, sizeof(trie->name));
    barrier_var(size);
    if (size > sizeof(trie->name) ||
        (offset ? bpf_probe_read_kernel(trie->name, size, &raw_field(walk, __u8, offset))
                : read_user(capture, trie->name, size, walk->text.addr)))
        return 1;
    trie->name_index = 0;
    repeat(capture, py_try_wanted_name, PYTHON_MAX_WANTED_VARIABLES);
    return 0;
}

/* Visits one child or variable, or else reads the next node. */
DEFINE_PYTHON_STEP(py_scan_trie)
{
    struct python_trie *trie = only_value(&python_trie_scratch);
    if (!trie)
        return 1;
    walk->rounds++;
    if (trie->next_word >= trie->word_count) {
        if (!trie->pending_count)
            return 1;
        walk->object = trie->pending[--trie->pending_count % PYTHON_PENDING_NODES];
        return run_step(capture, py_read_node);
    }
    trie->variable = trie->has_pairs ? trie->words[trie->next_word++ % PYTHON_NODE_WORDS] : 0;
    trie->value = trie->words[trie->next_word++ % PYTHON_NODE_WORDS];
    if (!trie->variable) {
        if (trie->value)
            trie->pending[trie->pending_count++ % PYTHON_PENDING_NODES] = trie->value;
        return 0;
    }
    run_step(capture, py_match_variable);
    walk->object = trie->value;
    return walk->found && run_step(capture, py_send_value);
}

DEFINE_LONG_LOOP(py_scan_trie)

/* Sends the variables of --context-var. Nothing leads from a name to its variable, so all are
 * tried. */
static __always_inline void send_wanted_variables(struct capture *capture, struct python_walk *walk)
{
    const struct python_wanted_variables *wanted = only_value(&python_wanted);
    struct python_trie *trie = only_value(&python_trie_scratch);
    if (!wanted || !trie)
        return;
    trie->open_names = ((1ULL << wanted->count % 64) - 1) & ~walk->labelled_names;
    if (!trie->open_names || run_step(capture, py_open_context))
        return;
    __builtin_memset(trie->sent, 0, sizeof(trie->sent));
    trie->pending[0] = trie->root;
    trie->pending_count = 1;
    trie->next_word = trie->word_count = 0;
    repeat_long(capture, py_scan_trie);
}
