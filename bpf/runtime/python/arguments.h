/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the values of --argument in the frames of a walk. They are sent after it, since the calls
 * would otherwise nest too deeply.
 */
#pragma once

#include "runtime/python/values.h"

enum {
    PYTHON_NAME_WORDS = PYTHON_ARGUMENT_NAME_SIZE / 8,
};

struct python_found_arguments {
    __u64 frame, code; /* that are being looked at */
    __u64 next_wanted, names, name_count, name_index;
    __u64 count, next_to_send;
    struct {
        struct python_argument_key key;
        __u64 object;
    } items[PYTHON_MAX_SAMPLED_ARGUMENTS];
};

DEFINE_PER_CPU(python_argument_scratch, struct python_found_arguments);
DEFINE_ONE_VALUE(python_arguments, BPF_MAP_TYPE_ARRAY, 0, struct python_wanted_arguments);

/* Whether `text` ends in that name. */
static __always_inline bool ends_in_name(const struct capture *capture, struct python_walk *walk,
                                         const struct python_wanted_name *name)
{
    __u64 size = name->size % PYTHON_ARGUMENT_NAME_SIZE, differences = 0;
    __builtin_memset(walk->words, 0, PYTHON_ARGUMENT_NAME_SIZE);
    if (walk->text.char_size != 1 || walk->text.size < size ||
        read_user(capture, walk->words, size, walk->text.addr + walk->text.size - size))
        return false;
#pragma unroll
    for (int i = 0; i < PYTHON_NAME_WORDS; i++)
        differences |= walk->words[i] ^ name->words[i];
    return !differences;
}

/* Sets `found` to the place of the wanted parameter among `names`, counted from 1. */
DEFINE_PYTHON_STEP(py_try_parameter)
{
    struct python_found_arguments *found = only_value(&python_argument_scratch);
    const struct python_wanted_arguments *wanted = only_value(&python_arguments);
    if (!found || !wanted || found->name_index >= found->name_count)
        return 1;
    const struct python_wanted_name *name =
        &wanted->items[(found->next_wanted - 1) % PYTHON_MAX_ARGUMENTS].parameter;
    walk->object = read_word(capture, found->names + layout->tuple_items + 8 * found->name_index++);
    if (run_step(capture, py_open_string) || walk->text.size != name->size ||
        !ends_in_name(capture, walk, name))
        return 0;
    walk->found = found->name_index;
    return 1;
}

static __always_inline __u64 find_parameter(struct capture *capture, struct python_walk *walk,
                                            struct python_found_arguments *found, __u64 offset)
{
    found->names = read_word(capture, found->code + offset);
    found->name_count =
        read_word(capture, found->names + walk->process.interpreter.layout.bytes_size);
    found->name_index = walk->found = 0;
    repeat(capture, py_try_parameter, PYTHON_MAX_PARAMETERS);
    return walk->found;
}

static __always_inline bool is_cell(const struct capture *capture,
                                    const struct python_layout *layout, __u64 object)
{
    __u64 type = read_word(capture, object + layout->object_type), name = 0;
    read_user(capture, &name, sizeof("cell"), read_word(capture, type + layout->type_name));
    return name == literal_word("cell", 0);
}

DEFINE_PYTHON_STEP(py_try_argument)
{
    struct python_found_arguments *found = only_value(&python_argument_scratch);
    const struct python_wanted_arguments *wanted = only_value(&python_arguments);
    if (!found || !wanted || found->next_wanted >= wanted->count ||
        found->count >= PYTHON_MAX_SAMPLED_ARGUMENTS)
        return 1;
    __u64 index = found->next_wanted++ % PYTHON_MAX_ARGUMENTS;
    const struct python_wanted_name *name =
        &wanted->items[index].function[layout->minor >= 11 ? 1 : 0];
    walk->object = read_word(capture, found->code + layout->code_name);
    if (run_step(capture, py_open_string) || !ends_in_name(capture, walk, name))
        return 0;
    char before = '.';
    if (walk->text.size > name->size)
        read_user(capture, &before, 1, walk->text.addr + walk->text.size - name->size - 1);
    __u64 slot = before == '.' ? find_parameter(capture, walk, found, layout->code_local_names) : 0;
    if (!slot)
        return 0;
    /* Before 3.11, a parameter that a closure uses moves to a slot after the locals. */
    __u64 local_count = found->name_count;
    if (layout->code_cell_names && find_parameter(capture, walk, found, layout->code_cell_names))
        slot = local_count + walk->found;
    __u64 object = read_word(capture, found->frame + layout->frame_locals + 8 * (slot - 1)) & ~7ULL;
    if (object && is_cell(capture, layout, object))
        object = read_word(capture, object + layout->object_size);
    if (!object)
        return 0;
    __u64 place = found->count++ % PYTHON_MAX_SAMPLED_ARGUMENTS;
    found->items[place].key = (struct python_argument_key){ walk->step_total, index };
    found->items[place].object = object;
    return 0;
}

/* Call just before the frame's step is added. */
static __always_inline void find_arguments(struct capture *capture, const struct python_walk *walk,
                                           __u64 frame, __u64 code)
{
    struct python_found_arguments *found =
        walk->wants_arguments ? only_value(&python_argument_scratch) : NULL;
    if (!found)
        return;
    found->frame = frame;
    found->code = code;
    found->next_wanted = 0;
    repeat(capture, py_try_argument, PYTHON_MAX_ARGUMENTS);
}

DEFINE_PYTHON_STEP(py_send_argument)
{
    struct python_found_arguments *found = only_value(&python_argument_scratch);
    struct label_part *label = only_value(&label_scratch);
    if (!found || !label || found->next_to_send >= found->count)
        return 1;
    __u64 place = found->next_to_send++ % PYTHON_MAX_SAMPLED_ARGUMENTS;
    label->key_size = 0;
    __builtin_memcpy(label->key, &found->items[place].key, sizeof(struct python_argument_key));
    walk->object = found->items[place].object;
    return run_step(capture, py_send_value);
}

static __always_inline void begin_arguments(struct python_walk *walk)
{
    struct python_found_arguments *found = only_value(&python_argument_scratch);
    const struct python_wanted_arguments *wanted = only_value(&python_arguments);
    walk->step_total = 0;
    walk->wants_arguments = wanted ? wanted->count : 0;
    if (found)
        found->count = found->next_to_send = 0;
}

static __always_inline void send_arguments(struct capture *capture, const struct python_walk *walk)
{
    if (walk->wants_arguments)
        repeat(capture, py_send_argument, PYTHON_MAX_SAMPLED_ARGUMENTS);
}
