/* Keeps the switches in BPF's map. Programs with one key share theirs, which does no harm. */
#include "kernel/stack_switch_maps.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/hash.h"
#include "unwind/stack_switches.h"

enum {
    MAX_TRIED = 1 << 14,
    MAX_EARLY_TABLE_SIZE = 2 << 20, /* a larger .eh_frame is searched only once a switch is seen */
};

void stack_switch_maps_free(struct stack_switch_maps *maps)
{
    map_free(&maps->tried);
}

static bool is_first_try(struct stack_switch_maps *maps, uint64_t program_key,
                         const struct binary *binary, uint64_t vaddr)
{
    if (maps->tried.len == MAX_TRIED)
        map_free(&maps->tried);
    bool is_new;
    map_insert(&maps->tried, hash_u64(hash_u64(program_key) + binary_id(binary)) + vaddr, &is_new);
    return is_new;
}

static struct program_switches look_up(const struct stack_switch_maps *maps, uint64_t program_key)
{
    struct program_switches program = { 0 };
    if (maps->control->has_stack_switches)
        bpf_map_lookup_elem(maps->fd, &program_key, &program);
    return program;
}

/* Most have ended by the time that the map is full. The others are learnt again when next seen. */
static void forget_programs(struct stack_switch_maps *maps)
{
    uint64_t key;
    while (bpf_map_get_next_key(maps->fd, NULL, &key) == 0 &&
           bpf_map_delete_elem(maps->fd, &key) == 0)
        continue;
    map_free(&maps->tried);
}

static void store(struct stack_switch_maps *maps, uint64_t program_key,
                  const struct program_switches *program)
{
    int result = bpf_map_update_elem(maps->fd, &program_key, program, BPF_ANY);
    if (result == -E2BIG) {
        forget_programs(maps);
        result = bpf_map_update_elem(maps->fd, &program_key, program, BPF_ANY);
    }
    if (result < 0)
        return;
    maps->control->has_stack_switches = true;
    /* A waiting thread's stacks are otherwise not copied again until it has run. */
    maps->control->stacks_known_since_ns = (uint64_t)clock_monotonic_ns();
}

void stack_switch_maps_note_file(struct stack_switch_maps *maps, struct binary *binary)
{
    uint64_t key = maps->control ? stack_switches_program_key(binary) : 0;
    if (!key || binary_section(binary, ".eh_frame", NULL).left > MAX_EARLY_TABLE_SIZE ||
        !is_first_try(maps, key, binary, 0))
        return;
    struct program_switches program = look_up(maps, key);
    if (stack_switches_add_marked(&program, binary))
        store(maps, key, &program);
}

static void learn_call(struct stack_switch_maps *maps, uint64_t key,
                       const struct unwound_frame *frame)
{
    struct binary *binary = frame->range->binary;
    uint64_t return_vaddr = frame->addr - frame->range->bias + 1;
    if (!binary || !is_first_try(maps, key, binary, return_vaddr))
        return;
    struct program_switches program = look_up(maps, key);
    bool added = is_first_try(maps, key, binary, 0) && stack_switches_add_marked(&program, binary);
    if (!stack_switches_add_call(&program, binary, return_vaddr) && !added)
        return;
    program.has_library_stacks |= stack_switches_program_key(binary) != key;
    store(maps, key, &program);
}

static void learn_signal(struct stack_switch_maps *maps, uint64_t key,
                         const struct unwound_frame *frame)
{
    const struct binary *binary = frame->range->binary;
    uint64_t vaddr = frame->addr - frame->range->bias;
    if (!binary || !is_first_try(maps, key, binary, vaddr))
        return;
    struct program_switches program = look_up(maps, key);
    if (stack_switches_add_signal(&program, binary, vaddr))
        store(maps, key, &program);
}

void stack_switch_maps_learn(struct stack_switch_maps *maps, const struct user_snapshot *snapshot,
                             const vec_unwound_frame *frames)
{
    if (!maps->control || frames->len < 2)
        return;
    /* A signal's frame names the interrupted function, so that walk gets one frame further. */
    const struct unwound_frame *last = &frames->items[frames->len - 1];
    if (last->is_exact)
        learn_signal(maps, snapshot->program_key, last - 1);
    else
        learn_call(maps, snapshot->program_key, last);
}
