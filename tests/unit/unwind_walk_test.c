/* Walks stacks that are laid out by hand, over code that is too. */
#include "unit.h"

#include <elf.h>

#include "base/alloc.h"
#include "unwind/time_budget.h"
#include "unwind/unwind.h"

enum {
    CODE = 0x1000,
    JIT = 0x100000,
    STACK = 0x7f0000,
    STACK_WORDS = 64,
    TOP = STACK + STACK_WORDS * 8,
};

/* A program without unwind entries. Each function has 32 bytes. */
enum {
    ENTRY = CODE,
    MAIN = CODE + 0x20,
    LEAF = CODE + 0x40,
    ENDLESS = CODE + 0x60,
    STUB = CODE + 0x80,
    NEW_THREAD = CODE + 0xa0,
    SIGNAL_RETURN = CODE + 0xc0,

    IN_ENTRY = ENTRY + 5, /* return addresses */
    IN_MAIN = MAIN + 6,
};

static const char functions[][32] = {
    "\xe8\x1b\0\0\0\xf4",               /* call MAIN; hlt */
    "\x55\x48\x89\xe5\xff\xd0\x5d\xc3", /* push rbp; mov rsp,rbp; call *rax; pop rbp; ret */
    "\x53\x48\x83\xec\x10\x48\x83\xc4\x10\x5b\xc3", /* push rbx; sub $16,rsp; add $16,rsp; pop rbx;
                                                       ret */
    "\x53\xeb\xfe",                                 /* push rbx; jmp . */
    "\x6a\x01\xff\x35\0\0\0\0\xff\x25\0\0\0\0",     /* push $1; push GOT+8; jmp *GOT+16 */
    "\xb8\x38\0\0\0\x0f\x05\x85\xc0\x74\x01\xc3\xf4", /* clone; test eax,eax; jz 1f; ret; 1: hlt */
    "\x48\xc7\xc0\x0f\0\0\0\x0f\x05",                 /* rt_sigreturn */
};

static struct {
    struct unwinder *unwinder;
    struct code_range ranges[2];
    struct user_snapshot snapshot;
    uint64_t words[STACK_WORDS];
    size_t copied_words;
    vec_unwound_frame frames;
} world;

static struct binary *make_program(void)
{
    struct image {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        char code[sizeof(functions)];
    } *image = alloc_one(struct image);
    image->header =
        (Elf64_Ehdr){ .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
                      .e_type = ET_EXEC,
                      .e_machine = EM_X86_64,
                      .e_version = EV_CURRENT,
                      .e_entry = ENTRY,
                      .e_phoff = offsetof(struct image, segment),
                      .e_phentsize = sizeof(Elf64_Phdr),
                      .e_phnum = 1 };
    image->segment = (Elf64_Phdr){ .p_type = PT_LOAD,
                                   .p_flags = PF_X,
                                   .p_vaddr = CODE,
                                   .p_offset = offsetof(struct image, code),
                                   .p_filesz = sizeof(functions) };
    memcpy(image->code, functions, sizeof(functions));
    struct error err;
    return binary_open_memory(image, sizeof(*image), "program", &err);
}

/* The entry point has called main, whose frame pointer is word 62. */
static int set_up(void **state)
{
    memset(&world, 0, sizeof(world));
    world.unwinder = unwinder_new((struct unwind_runtimes){ 0 });
    world.ranges[0] =
        (struct code_range){ CODE, CODE + sizeof(functions), .binary = make_program() };
    world.ranges[1] = (struct code_range){ JIT, JIT + 0x1000, .is_jit = true };
    world.snapshot.first_stack_top = TOP;
    world.snapshot.registers[REGISTER_BP] = STACK + 62 * 8;
    world.words[63] = IN_ENTRY;
    world.words[61] = IN_MAIN;
    world.copied_words = STACK_WORDS;
    return !world.ranges[0].binary;
}

static int tear_down(void **state)
{
    unwinder_free(world.unwinder);
    binary_free(world.ranges[0].binary);
    vec_free(&world.frames);
    return 0;
}

static enum stack_end walk(uint64_t ip, int sp_word)
{
    world.snapshot.registers[REGISTER_IP] = ip;
    world.snapshot.registers[REGISTER_SP] = STACK + sp_word * 8;
    /* Two chunks that meet within a word. */
    const uint8_t *bytes = (const uint8_t *)world.words;
    size_t size = world.copied_words * 8;
    const struct stack_chunk chunks[] = { { STACK, bytes, size - 3 },
                                          { STACK + size - 3, bytes + size - 3, 3 } };
    const struct unwind_input input = { &world.snapshot, chunks, 2, { world.ranges, 2 } };
    return unwinder_walk(world.unwinder, &input, &world.frames);
}

#define assert_frames(...)                                             \
    do {                                                               \
        const uint64_t expected[] = { __VA_ARGS__ };                   \
        assert_int_equal(world.frames.len, ARRAY_LEN(expected));       \
        for (size_t i = 0; i < ARRAY_LEN(expected); i++)               \
            assert_int_equal(world.frames.items[i].addr, expected[i]); \
    } while (0)

static void assert_called_by_main(uint64_t ip, int sp_word)
{
    assert_int_equal(walk(ip, sp_word), STACK_WHOLE);
    assert_frames(ip, IN_MAIN - 1, IN_ENTRY - 1);
}

static void every_instruction_of_a_function_and_a_stub_finds_its_caller(void **state)
{
    assert_called_by_main(LEAF, 61);
    assert_called_by_main(LEAF + 1, 60);
    assert_called_by_main(LEAF + 5, 58);
    assert_called_by_main(LEAF + 9, 60);
    assert_called_by_main(LEAF + 10, 61);
    assert_called_by_main(STUB, 61);
    assert_called_by_main(STUB + 2, 60);
    assert_called_by_main(STUB + 8, 59);
}

static void a_stale_frame_pointer_skips_nothing(void **state)
{
    assert_int_equal(walk(ENDLESS + 1, 60), STACK_NO_UNWIND_INFO);
    assert_frames(ENDLESS + 1);
}

static void only_the_child_of_a_clone_is_a_root(void **state)
{
    assert_int_equal(walk(NEW_THREAD + 7, 10), STACK_WHOLE);
    assert_frames(NEW_THREAD + 7);
    world.snapshot.registers[REGISTER_AX] = 1234;
    assert_called_by_main(NEW_THREAD + 7, 61);
}

static void jit_code_keeps_its_caller_in_its_prologue_and_body(void **state)
{
    memcpy(world.snapshot.code, "\x55\x48\x89\xe5\xcc", 5);
    assert_called_by_main(JIT, 61);
    world.words[60] = world.snapshot.registers[REGISTER_BP];
    memcpy(world.snapshot.code, "\x48\x89\xe5\xcc", 4);
    assert_called_by_main(JIT + 1, 60);
    world.snapshot.registers[REGISTER_BP] = STACK + 60 * 8;
    world.snapshot.code[0] = 0xcc;
    assert_called_by_main(JIT + 4, 50);
}

static void guesses_that_lead_to_no_root_are_dropped(void **state)
{
    world.snapshot.registers[REGISTER_BP] = STACK + 20 * 8;
    world.words[21] = JIT + 0x100;
    assert_int_equal(walk(JIT, 10), STACK_NO_UNWIND_INFO);
    assert_frames(JIT);
}

static void a_signal_frame_that_leads_to_itself_ends(void **state)
{
    world.words[20] = STACK;
    world.words[21] = SIGNAL_RETURN;
    assert_int_equal(walk(SIGNAL_RETURN, 0), STACK_BAD_UNWIND_INFO);
    assert_true(world.frames.len < 20);
}

static void each_end_has_its_reason(void **state)
{
    assert_int_equal(walk(0x999999, 61), STACK_NO_MAPPING);
    assert_null(world.frames.items[0].range);
    world.snapshot.registers[REGISTER_BP] = TOP + 64;
    assert_int_equal(walk(JIT, 10), STACK_NO_UNWIND_INFO);
    world.snapshot.registers[REGISTER_BP] = STACK + 62 * 8;
    world.copied_words = 62;
    assert_int_equal(walk(LEAF, 61), STACK_UNREADABLE);
    world.snapshot.flags = SNAPSHOT_OVER_LIMIT;
    assert_int_equal(walk(LEAF, 61), STACK_TOO_DEEP);
    assert_frames(LEAF, IN_MAIN - 1);
    world.snapshot.flags = SNAPSHOT_RING_FULL;
    assert_int_equal(walk(LEAF, 61), STACK_RING_FULL);
    world.snapshot.flags = SNAPSHOT_32_BIT;
    assert_int_equal(walk(LEAF, 61), STACK_UNSUPPORTED);
    world.snapshot.flags = 0;
    world.ranges[1].is_jit = false;
    assert_int_equal(walk(JIT, 61), STACK_FILE_UNREADABLE);
}

static void a_spent_budget_is_not_blamed_on_the_tables(void **state)
{
    assert_called_by_main(LEAF, 61);
    *time_budget_begin(world.ranges[0].binary).paid_until_ns = INT64_MAX;
    assert_int_equal(walk(LEAF + 1, 60), STACK_OVER_BUDGET);
    assert_frames(LEAF + 1);
    world.words[61] = IN_MAIN + 1;
    assert_int_equal(walk(LEAF, 61), STACK_OVER_BUDGET);
    assert_frames(LEAF);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_instruction_of_a_function_and_a_stub_finds_its_caller),
        TEST(a_stale_frame_pointer_skips_nothing),
        TEST(only_the_child_of_a_clone_is_a_root),
        TEST(jit_code_keeps_its_caller_in_its_prologue_and_body),
        TEST(guesses_that_lead_to_no_root_are_dropped),
        TEST(a_signal_frame_that_leads_to_itself_ends),
        TEST(each_end_has_its_reason),
        TEST(a_spent_budget_is_not_blamed_on_the_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
