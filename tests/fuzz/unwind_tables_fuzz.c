/* The input is an ELF file, walked from the code around its entry. Its end is also the stack. */
#include "base/alloc.h"
#include "unwind/stack_switches.h"
#include "walking.h"

enum {
    TAIL_SIZE = 768,
    WALK_COUNT = 48,
    WALK_DISTANCE = 43,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct user_snapshot snapshot;
    struct cursor tail = cursor_at(cursor_over(data, size), size - TAIL_SIZE);
    if (!read_snapshot(&tail, &snapshot))
        return 0;
    struct error err;
    AUTO(binary_freep)
    struct binary *binary = binary_open_memory(alloc_copy(data, size), size, "input", &err);
    snapshot.flags = 0;
    struct program_switches switches = { 0 };
    if (binary)
        stack_switches_add_marked(&switches, binary);
    for (int64_t i = -WALK_COUNT / 2; binary && i < WALK_COUNT / 2; i++) {
        snapshot.registers[REGISTER_IP] =
            binary_header(binary)->e_entry + (uint64_t)(i * WALK_DISTANCE);
        walk(binary, &snapshot, tail);
        stack_switches_add_call(&switches, binary, snapshot.registers[REGISTER_IP]);
    }
    return 0;
}
