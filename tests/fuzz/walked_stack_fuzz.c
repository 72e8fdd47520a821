/* The input is a walker's texts and entries, and a native stack. They are spelled and merged. */
#include "base/scope.h"
#include "runtime/perl/interpreter.h"
#include "runtime/php/interpreter.h"
#include "runtime/ruby/interpreter.h"
#include "runtime/walked_frames.h"
#include "runtime/walked_merge.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_text(struct walked_frames *frames, struct cursor *in)
{
    uint64_t epoch = cursor_u8(in);
    size_t size = cursor_u8(in);
    walked_frames_add_text(frames, epoch << WALKED_EPOCH_SHIFT, cursor_take(in, size));
}

static void add_entry(struct walked_frames *frames, struct walked_stack *stack, struct tally *tally,
                      struct profile *profile, struct cursor *in)
{
    uint8_t bytes[4];
    cursor_read(in, bytes, sizeof(bytes));
    struct walked_entry entry = { bytes[0],
                                  bytes[1],
                                  bytes[2],
                                  .function_addr = bytes[2],
                                  .kind = bytes[3] % 16,
                                  .flags = bytes[3] / 16 };
    vec_push(&stack->entries, entry);
    uint32_t site;
    if (walked_frames_site(frames, &entry, tally, &site))
        walked_frames_export(frames, tally_site(tally, site)->addr, profile);
}

static bool starts_method(void *context, size_t native, uint64_t function_addr)
{
    return native % 4 == function_addr;
}

/* No frame may be invented, repeated or put out of order, and no native one lost. */
static void check_merge(const struct walked_stack *stack)
{
    AUTO(vec_release) vec_merged_frame merged = { 0 };
    walked_merge(stack, &merged);
    size_t next_entry = 0, next_native = 0;
    vec_for_each(frame, &merged) {
        if (frame->is_entry ? frame->index < next_entry || frame->index >= stack->entries.len
                            : frame->index != next_native++)
            abort();
        next_entry = frame->is_entry ? frame->index + 1 : next_entry;
    }
    if (next_native != stack->natives.len)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    uint8_t flags = cursor_u8(&in);
    struct walked_frames frames = { flags & 8   ? &ruby_language
                                    : flags & 1 ? &perl_language
                                                : &php_language };
    struct walked_stack stack = { .natives_are_whole = flags & 2,
                                  .entries_are_whole = flags & 4,
                                  .starts_method = starts_method };
    struct tally tally = { 0 };
    AUTO(profile_freep) struct profile *profile = profile_new();
    while (in.left) {
        uint8_t kind = cursor_u8(&in);
        if (kind <= NATIVE_MAIN_CALLER)
            vec_push(&stack.natives, kind);
        else if (kind & 1)
            add_text(&frames, &in);
        else
            add_entry(&frames, &stack, &tally, profile, &in);
    }
    if (frames.language->adjust)
        frames.language->adjust(&stack);
    check_merge(&stack);
    vec_free(&stack.natives);
    vec_free(&stack.entries);
    tally_clear(&tally, NULL);
    walked_frames_free(&frames);
    return 0;
}
