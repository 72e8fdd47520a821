/*
 * Unwinds at every instruction that the scenes run. Each is replaced by a trap until it is first
 * reached; the handler replays the registers and the stack to the unwinder, which reads the files.
 */
#include "../unit/unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/scope.h"
#include "unwind/unwind.h"

extern void *libc_stack_end __asm__("__libc_stack_end");

/* From the leaf, as far as the scenes have names. The C library's frames lie in between. */
static const char *const true_stacks[] = {
    "scenes",
    "saves_registers scenes",
    "leaf saves_registers scenes",
    "leaf_with_frame saves_registers scenes",
    "tail_caller saves_registers scenes",
    "under_tail_caller tail_caller saves_registers scenes",
    "after_tail_call saves_registers scenes",
    "large_frame scenes",
    "under_large_frame large_frame scenes",
    "with_alloca scenes",
    "under_alloca with_alloca scenes",
    "shortcut scenes",
    "under_shortcut shortcut scenes",
    "sorts scenes",
    "stub sorts scenes",
    "compare sorts scenes",
};

static struct {
    const char *path;
    VEC(struct code_range) ranges;
    struct code_range scenes;
    struct unwinder *unwinder;
    size_t traps, wrong, signed_returns;
    size_t seen[ARRAY_LEN(true_stacks)];
    uint64_t return_addr; /* of the function that calls the scenes */
} run;

static int add_file(struct dl_phdr_info *info, size_t size, void *program)
{
    const char *path = *info->dlpi_name ? info->dlpi_name : program;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct error err;
    for (int i = 0; fd >= 0 && i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uint64_t start = info->dlpi_addr + segment->p_vaddr;
        vec_push(&run.ranges, { start, start + segment->p_memsz, info->dlpi_addr,
                                binary_open(fd, path, NULL, &err) });
        if (strcmp(path, run.path) == 0)
            run.scenes = run.ranges.items[run.ranges.len - 1];
    }
    return 0;
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct code_range *)a)->start_addr,
                   ((const struct code_range *)b)->start_addr);
}

static enum stack_end unwind(const mcontext_t *context, vec_unwound_frame *frames)
{
    struct user_snapshot snapshot = { .first_stack_top = (uint64_t)libc_stack_end };
    memcpy(snapshot.registers, context->regs, sizeof(context->regs));
    snapshot.registers[REGISTER_SP] = context->sp;
    snapshot.registers[REGISTER_IP] = context->pc;
    const struct stack_chunk stack = { context->sp, (const uint8_t *)context->sp,
                                       snapshot.first_stack_top - context->sp };
    const struct unwind_input input = {
        &snapshot, &stack, 1, { run.ranges.items, run.ranges.len }
    };
    return unwinder_walk(run.unwinder, &input, frames);
}

static void judge(const mcontext_t *context, const vec_unwound_frame *frames, enum stack_end end)
{
    AUTO(buffer_free) struct buffer names = { 0 };
    size_t after_scenes = 0;
    for (size_t i = 0; i < frames->len; i++) {
        const struct unwound_frame *frame = &frames->items[i];
        Dl_info info;
        if (!frame->range || frame->range->binary != run.scenes.binary ||
            !dladdr((void *)frame->addr, &info))
            continue;
        buffer_printf(&names, "%s%s", names.len ? " " : "", info.dli_sname ?: "stub");
        after_scenes = i + 1;
    }
    size_t found = 0;
    while (found < ARRAY_LEN(true_stacks) && strcmp(true_stacks[found], buffer_text(&names)) != 0)
        found++;
    if (end == STACK_WHOLE && found < ARRAY_LEN(true_stacks) && after_scenes + 1 < frames->len &&
        frames->items[after_scenes + 1].addr + 1 == run.return_addr) {
        run.seen[found]++;
        return;
    }
    run.wrong++;
    print_message("at %#llx: %s, which ends by reason %d\n", context->pc - run.scenes.bias,
                  buffer_text(&names), end);
}

static void set_word(uint64_t addr, uint32_t word)
{
    *(uint32_t *)addr = word;
    __builtin___clear_cache((char *)addr, (char *)addr + sizeof(word));
}

static void on_trap(int signal, siginfo_t *info, void *user_context)
{
    const mcontext_t *context = &((ucontext_t *)user_context)->uc_mcontext;
    struct cursor original = binary_bytes_at(run.scenes.binary, context->pc - run.scenes.bias);
    set_word(context->pc, cursor_u32(&original));
    AUTO(vec_release) vec_unwound_frame frames = { 0 };
    judge(context, &frames, unwind(context, &frames));
    run.traps++;
    run.signed_returns += context->regs[REGISTER_LR] >> USER_ADDRESS_BITS != 0;
}

static void plant_traps(const char *section)
{
    uint64_t vaddr = 0, page_size = (uint64_t)getpagesize();
    size_t size = binary_section(run.scenes.binary, section, &vaddr).left;
    uint64_t start = vaddr + run.scenes.bias, page = start & -page_size;
    assert_int_equal(
        mprotect((void *)page, start + size - page, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
    for (uint64_t addr = start; addr < start + size; addr += sizeof(uint32_t))
        set_word(addr, 0);
}

__attribute__((noinline)) static void call_scenes(long (*scenes)(long))
{
    run.return_addr = strip_return_address((uint64_t)__builtin_return_address(0));
    scenes(2);
}

static void every_instruction_has_its_true_stack(void **state)
{
    const char *way = *state;
    AUTO(buffer_free) struct buffer path = { 0 };
    buffer_printf(&path, "%s/scenes-%s.so", SCENES_FOLDER, way);
    memset(&run, 0, sizeof(run));
    run.path = buffer_text(&path);
    void *library = dlopen(run.path, RTLD_LAZY);
    assert_non_null(library);
    dl_iterate_phdr(add_file, program_invocation_name);
    vec_sort(&run.ranges, compare_ranges);
    run.unwinder = unwinder_new((struct unwind_runtimes){ 0 });

    sigaction(SIGILL, &(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO }, NULL);
    plant_traps(".text");
    plant_traps(".plt");
    call_scenes((long (*)(long))dlsym(library, "scenes"));

    assert_int_equal(run.wrong, 0);
    assert_true(run.traps > 150);
    for (size_t i = 0; i < ARRAY_LEN(true_stacks); i++)
        if (!run.seen[i])
            fail_msg("never saw %s", true_stacks[i]);
    assert_true(!strstr(way, "signed") || run.signed_returns > 20);
    unwinder_free(run.unwinder);
}

#define BUILT(way)                                                        \
    {                                                                     \
        way, every_instruction_has_its_true_stack, .initial_state = (way) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        BUILT("plain"), BUILT("signed"), BUILT("frameless"), BUILT("bare"), BUILT("bare-signed"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
