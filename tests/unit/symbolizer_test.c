/* Names this test's own code, from copies of its file that are then damaged. */
#include "unit.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/text.h"
#include "symbols/stubs.h"
#include "symbols/symbolizer.h"

static const struct symbol_options options = { .inlines = true, .lines = true };

__attribute__((noinline)) static int landmark(int number)
{
    return number * 3 + 1;
}

static int note_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
    *(uint64_t *)bias = info->dlpi_addr;
    return 1;
}

static uint64_t landmark_vaddr(void)
{
    uint64_t bias;
    dl_iterate_phdr(note_bias, &bias);
    return (uintptr_t)landmark - bias;
}

/* The copy looks old, so that it is mapped and not read into memory. */
static int copy_own_file(void)
{
    AUTO(buffer_free) struct buffer bytes = { 0 };
    assert_int_equal(buffer_add_file(&bytes, AT_FDCWD, "/proc/self/exe", 1 << 28), 0);
    int fd = memfd_create("copy", 0);
    assert_int_equal(write(fd, bytes.items, bytes.len), bytes.len);
    futimens(fd, (struct timespec[]){ { .tv_sec = 1 }, { .tv_sec = 1 } });
    return fd;
}

static struct binary *open_binary(int fd)
{
    struct error err;
    struct binary *binary = binary_open(fd, "/prog", NULL, &err);
    assert_non_null(binary);
    return binary;
}

static bool is_named_by(struct symbolizer *symbolizer, struct binary *binary, uint64_t vaddr,
                        const char *prefix)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    struct symbol_query query = { .addr = vaddr, .hits = 1 };
    symbolizer_name_native(symbolizer, binary, &query, 1, profile);
    symbolizer_finish(symbolizer, 1, 1, profile);
    struct stack stack = profile_stack(profile, query.stack);
    assert_true(stack.len >= 1);
    const struct frame *frame = profile_frame(profile, stack.frames[0]);
    return text_starts_with(profile_string(profile, frame->function), prefix);
}

static bool is_named(struct binary *binary, uint64_t vaddr, const char *prefix)
{
    struct error err;
    struct symbolizer *symbolizer = symbolizer_new(&options, (struct symbol_runtimes){ 0 }, &err);
    bool matches = is_named_by(symbolizer, binary, vaddr, prefix);
    symbolizer_free(symbolizer);
    return matches;
}

static void a_truncated_file_reads_as_zeros_and_gives_no_names(void **state)
{
    AUTO_CLOSE int fd = copy_own_file();
    AUTO(binary_freep) struct binary *binary = open_binary(fd);
    assert_true(is_named(binary, landmark_vaddr(), "landmark"));
    assert_int_equal(ftruncate(fd, 0), 0);
    struct cursor code = binary_bytes_at(binary, landmark_vaddr());
    assert_true(cursor_u64(&code) == 0 && !code.failed);
    assert_true(is_named(binary, landmark_vaddr(), "[prog+0x"));
}

static void a_later_profile_reuses_earlier_answers(void **state)
{
    AUTO_CLOSE int fd = copy_own_file();
    AUTO(binary_freep) struct binary *binary = open_binary(fd);
    struct error err;
    struct symbolizer *symbolizer = symbolizer_new(&options, (struct symbol_runtimes){ 0 }, &err);
    assert_true(is_named_by(symbolizer, binary, landmark_vaddr(), "landmark"));
    assert_int_equal(ftruncate(fd, 0), 0);
    assert_true(is_named_by(symbolizer, binary, landmark_vaddr(), "landmark"));
    assert_true(is_named_by(symbolizer, binary, landmark_vaddr() + 1, "[prog+0x"));
    symbolizer_free(symbolizer);
}

/* DWARF only adds to a symbol's name, so no damage to it may take that name away. */
static void damaged_dwarf_costs_no_symbol(void **state)
{
    AUTO_CLOSE int fd = copy_own_file();
    AUTO(binary_freep) struct binary *binary = open_binary(fd);
    uint64_t noise = 1;
    const GElf_Shdr *section;
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; (section = binary_section_at(binary, i)); i++) {
            if (!text_starts_with(binary_section_name(binary, section), ".debug_"))
                continue;
            noise = hash_mix(noise + 1, 0x9e3779b97f4a7c15);
            uint64_t span = section->sh_size < 4096 ? section->sh_size : 4096;
            assert_int_equal(pwrite(fd, &noise, 1, section->sh_offset + (noise >> 8) % span), 1);
        }
        assert_true(is_named(binary, landmark_vaddr(), "landmark"));
    }
}

/* While this is set, each look at the CPU clock takes that long. */
static int64_t seconds_per_look;

int clock_gettime(clockid_t clock, struct timespec *now)
{
    static int64_t added_seconds;
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_THREAD_CPUTIME_ID)
        now->tv_sec += added_seconds += seconds_per_look;
    return status;
}

/* Names addresses all over two copies of this file, and gives the one notice on the costlier. */
static char *notice_on_slow_machine(uint32_t budget_factor, uint64_t first_hits,
                                    uint64_t second_hits)
{
    struct symbol_options slow = options;
    slow.budget_factor = budget_factor;
    struct error err;
    struct symbolizer *symbolizer = symbolizer_new(&slow, (struct symbol_runtimes){ 0 }, &err);
    AUTO(profile_freep) struct profile *profile = profile_new();
    struct symbol_query queries[2048];
    for (int copy = 0; copy < 2; copy++) {
        AUTO_CLOSE int fd = copy_own_file();
        AUTO(binary_freep)
        struct binary *binary = binary_open(fd, copy ? "/second" : "/first", NULL, &err);
        const GElf_Shdr *text = binary_find_section(binary, ".text");
        for (size_t i = 0; i < ARRAY_LEN(queries); i++)
            queries[i] = (struct symbol_query){ .addr = text->sh_addr +
                                                        text->sh_size * i / ARRAY_LEN(queries),
                                                .hits = copy ? second_hits : first_hits };
        seconds_per_look = 6;
        symbolizer_name_native(symbolizer, binary, queries, ARRAY_LEN(queries), profile);
        seconds_per_look = 0;
    }
    symbolizer_finish(symbolizer, ARRAY_LEN(queries), ARRAY_LEN(queries), profile);
    symbolizer_free(symbolizer);
    assert_true(profile->notices.len <= 1);
    return alloc_string(
        profile->notices.len ? profile_string(profile, profile->notices.items[0].text) : "");
}

static void spent_time_is_told_with_whose_it_was_and_the_option_buys_more(void **state)
{
    AUTO_FREE char *own = notice_on_slow_machine(1, 1, 0);
    assert_non_null(
        strstr(own, "/first lacks some names, inlined frames or lines, since its tables need more "
                    "than the 5 s of CPU time allowed; raise that with --symbol-budget 4,"));
    AUTO_FREE char *late = notice_on_slow_machine(1, 0, 1);
    assert_true(text_starts_with(late, "/second"));
    assert_non_null(strstr(late, "other files had used up the 15 s of CPU time allowed"));
    AUTO_FREE char *raised = notice_on_slow_machine(SYMBOL_MAX_BUDGET_FACTOR, 1, 0);
    assert_string_equal(raised, "");
}

/* Makes one exported function a jump into another, whose own symbol is then taken away. */
static void an_inner_function_of_the_vdso_goes_by_its_entry(void **state)
{
    AUTO(binary_freep) struct binary *vdso = binary_open_vdso();
    assert_non_null(vdso);
    struct cursor table = binary_section(vdso, ".dynsym", NULL);
    Elf64_Sym *symbols = (Elf64_Sym *)table.next;
    size_t count = table.left / sizeof(*symbols);
    uint64_t entry = 0, inner = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = symtab_dynamic_name(vdso, i).name;
        if (strcmp(name, "__vdso_getcpu") == 0)
            entry = symbols[i].st_value;
        if (strcmp(name, "__vdso_time") == 0)
            inner = symbols[i].st_value;
    }
    assert_true(is_named(vdso, inner + 1, "__vdso_time"));
    for (size_t i = 0; i < count; i++)
        if (symbols[i].st_value == inner)
            symbols[i] = (Elf64_Sym){ 0 };
    assert_true(is_named(vdso, inner + 1, "[vdso+0x"));

    uint8_t *code = (uint8_t *)binary_bytes_at(vdso, entry).next;
    code[0] = 0xe9;
    memcpy(code + 1, &(int32_t){ (int32_t)(inner - entry - 5) }, 4);
    assert_true(is_named(vdso, inner + 1, "__vdso_getcpu"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_truncated_file_reads_as_zeros_and_gives_no_names),
        cmocka_unit_test(a_later_profile_reuses_earlier_answers),
        cmocka_unit_test(damaged_dwarf_costs_no_symbol),
        cmocka_unit_test(spent_time_is_told_with_whose_it_was_and_the_option_buys_more),
        cmocka_unit_test(an_inner_function_of_the_vdso_goes_by_its_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
