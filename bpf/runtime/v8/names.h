/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Sends a function's name and its script's at first sight. They are read at the tick, when nothing
 * can have moved or freed them, and so they also outlast a process that ends at once.
 */
#pragma once

#include "runtime/texts.h"
#include "runtime/v8/objects.h"

enum {
    V8_MAX_TEXT_STEPS = 64,
};

static __always_inline __u16 *v8_next_run(struct v8_walk *v8)
{
    return (void *)&v8->piece_record.texts[v8->text_size % V8_TEXTS_SIZE];
}

/* Goes one string deeper into `text`, or appends a run of it. */
DEFINE_V8_STEP(v8_add_run)
{
    struct v8_run *run = &v8->run;
    if (!run->string)
        *run = (struct v8_run){ v8->text, v8->text_done, v8->text_length - v8->text_done };
    __u64 type = v8_read(capture, v8, run->string, V8_STRING_SIZE);
    run->string = v8->object;
    __u32 first_length =
        (type & V8_STRING_FORM) == V8_STRING_JOINED ? v8_string_length(capture, v8->words[2]) : 0;
    if (!v8_run_descend(run, type, v8->words, first_length))
        return 1;
    if (!run->addr)
        return 0;
    __u16 *count = v8_next_run(v8);
    __u64 size = (__u64)run->count << run->is_wide;
    barrier_var(size);
    if (size > 2 * V8_MAX_NAME_LENGTH || read_user(capture, count + 1, size, run->addr))
        return 1;
    *count = run->count | run->is_wide * V8_RUN_IS_WIDE;
    v8->text_size += sizeof(*count) + size;
    v8->text_done += run->count;
    run->string = 0;
    return v8->text_done >= v8->text_length;
}

/* Appends `text`, and sets `text_length`. What is no string counts as empty. */
DEFINE_V8_STEP(v8_add_text)
{
    __u64 type = v8_read(capture, v8, v8->text, V8_STRING_BODY);
    if (type == V8_NO_TYPE && v8_is_pointer(v8->text))
        return 1;
    __u64 length = type < V8_FIRST_OTHER_TYPE ? v8->words[1] >> 32 : 0;
    v8->text_length = length < V8_MAX_NAME_LENGTH ? length : V8_MAX_NAME_LENGTH;
    v8->text_done = v8->run.string = 0;
    if (length)
        repeat(capture, v8_add_run, V8_MAX_TEXT_STEPS);
    *v8_next_run(v8) = 0;
    v8->text_size += sizeof(__u16);
    return v8->text_done != v8->text_length;
}

/* Sets `text` to the name in `scope`, or else to the one that V8 has inferred. */
DEFINE_V8_STEP(v8_find_name)
{
    if (v8_read(capture, v8, v8->scope, V8_SCOPE_HEADER_SIZE) != v8->layout.scope_type)
        return 1;
    __u64 scope_addr = v8->object - 1, position = 0;
    struct v8_scope_slots slots = v8_scope_slots_of(&v8->layout, v8_word(v8, V8_SCOPE_FLAGS),
                                                    v8_word(v8, V8_SCOPE_LOCAL_COUNT));
    v8->text = 0;
    if (slots.name &&
        (read_user(capture, &v8->text, sizeof(v8->text), scope_addr + slots.name) ||
         read_user(capture, &position, sizeof(position), scope_addr + slots.start_position)))
        return 1;
    v8->piece_record.names.start_position = position >> 32;
    __u64 type = v8_read(capture, v8, v8->text, V8_STRING_BODY);
    if (type == V8_NO_TYPE && v8_is_pointer(v8->text))
        return 1;
    if (!slots.inferred_name || (type < V8_FIRST_OTHER_TYPE && v8->words[1] >> 32))
        return 0;
    return read_user(capture, &v8->text, sizeof(v8->text), scope_addr + slots.inferred_name) != 0;
}

/* For the function of `entry`. If this fails, user space may still read the names by itself. */
DEFINE_V8_STEP(v8_send_names)
{
    struct v8_names *names = &v8->piece_record.names;
    const struct v8_key *key = &v8->entry.key;
    __u64 digest = mix_word(names->thread.start_ns, capture->time_ns >> WALKED_EPOCH_SHIFT);
    digest = mix_word(digest, (__u64)names->thread.tid << 32 | names->thread.exec_count);
    digest = mix_word(digest, (__u64)key->script_id << 32 | key->literal_id);
    digest = mix_word(digest, key->source_length);
    struct sent_texts *sent = only_value(&sent_texts);
    if (!sent || sent->keys[digest % WALK_SENT_SLOTS] == digest)
        return 0;
    names->key = *key;
    v8->text_size = 0;
    if (run_step(capture, v8_find_name) || run_step(capture, v8_add_text) ||
        read_user(capture, &v8->text, sizeof(v8->text), v8->script - 1 + V8_SCRIPT_NAME) ||
        run_step(capture, v8_add_text))
        return 1;
    __u64 size = v8->text_size;
    barrier_var(size);
    if (size > V8_TEXTS_SIZE)
        return 1;
    /* Or a copy from before the check is used, whose bounds older verifiers do not know. */
    barrier_var(size);
    if (send_part(capture, &v8->piece_record, sizeof(struct record_header) + sizeof(*names) + size,
                  RECORD_RUNTIME_PIECE + RUNTIME_V8))
        return 1;
    sent->keys[digest % WALK_SENT_SLOTS] = digest;
    return 0;
}
