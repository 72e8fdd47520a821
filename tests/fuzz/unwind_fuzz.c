/*
 * Walks arbitrary registers and stack bytes. The code is the input itself if that is an ELF file,
 * and otherwise the C library. Both are mapped at their own vaddrs, so small numbers hit them.
 */
#include <dlfcn.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "unwind/unwind.h"

enum {
    FILE_END = 1 << 23,
    JIT_END = 1 << 24,
    STACK_START = 1 << 25,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct binary *open_libc(void)
{
    Dl_info info;
    struct error err;
    AUTO_CLOSE int fd = dladdr(stdin, &info) ? open(info.dli_fname, O_RDONLY | O_CLOEXEC) : -1;
    return binary_open(fd, "libc", NULL, &err);
}

static void walk(struct binary *binary, const struct user_snapshot *snapshot, struct cursor stack)
{
    static struct unwinder *unwinder;
    if (!unwinder)
        unwinder = unwinder_new();
    const struct code_range ranges[] = {
        { .end_addr = FILE_END, .binary = binary },
        { .start_addr = FILE_END, .end_addr = JIT_END, .is_jit = true },
        { .start_addr = JIT_END, .end_addr = STACK_START },
    };
    size_t half = stack.left / 2;
    const struct stack_bytes runs[] = { { STACK_START, stack.next, half },
                                        { STACK_START + half, stack.next + half,
                                          stack.left - half } };
    const struct unwind_input input = {
        snapshot, runs, ARRAY_LEN(runs), { ranges, ARRAY_LEN(ranges) }
    };
    AUTO(vec_release) vec_unwound_frame frames = { 0 };
    if (unwinder_walk(unwinder, &input, &frames) >= STACK_END_COUNT || !frames.len ||
        frames.len > UNWIND_MAX_FRAMES)
        abort();
    for (size_t i = 1; i < frames.len; i++)
        if (!frames.items[i].range)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct binary *libc;
    if (!libc)
        libc = open_libc();
    struct user_snapshot snapshot;
    struct cursor in = cursor_over(data, size);
    cursor_read(&in, &snapshot, sizeof(snapshot));
    if (in.failed)
        return 0;
    snapshot.registers[REGISTER_SP] = STACK_START + snapshot.registers[REGISTER_SP] % size;
    snapshot.registers[REGISTER_BP] = STACK_START + snapshot.registers[REGISTER_BP] % size;

    struct error err;
    struct binary *binary = binary_open_memory(alloc_copy(data, size), size, "input", &err);
    if (!binary) {
        snapshot.registers[REGISTER_IP] %= STACK_START;
        walk(libc, &snapshot, in);
        return 0;
    }
    snapshot.flags = 0;
    for (size_t offset = 0; offset < size; offset += size / 256 + 1) {
        uint64_t vaddr;
        if (binary_vaddr_of_offset(binary, offset, &vaddr)) {
            snapshot.registers[REGISTER_IP] = vaddr;
            walk(binary, &snapshot, in);
        }
    }
    binary_free(binary);
    return 0;
}
