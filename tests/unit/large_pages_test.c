/* What depends on the size of a page, where that is 64 KiB. Debian has no such kernel to boot. */
#include "unit.h"

#include <elf.h>
#include <unistd.h>

#include "arch_abi.h"
#include "base/alloc.h"
#include "base/scope.h"
#include "binary/binary.h"
#include "kernel/ring_layout.h"

enum {
    PAGE_BYTES = 64 << 10,
    CODE_OFFSET = 0x5100,
    CODE_SIZE = 0x3000,
    DATA_OFFSET = CODE_OFFSET + CODE_SIZE,
};

/* This replaces the C library's. */
int getpagesize(void)
{
    return PAGE_BYTES;
}

/* As lld lays a small program out: its three segments all lie in the file's first page. */
static struct binary *open_program(void)
{
    struct file {
        Elf64_Ehdr header;
        Elf64_Phdr segments[3];
        uint8_t contents[DATA_OFFSET];
    } file = {
        .header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                 EV_CURRENT },
                    .e_type = ET_DYN,
                    .e_machine = ARCH_ELF_MACHINE,
                    .e_version = EV_CURRENT,
                    .e_phoff = offsetof(struct file, segments),
                    .e_phentsize = sizeof(Elf64_Phdr),
                    .e_phnum = 3 },
        .segments = {
            { PT_LOAD, PF_R, .p_filesz = CODE_OFFSET },
            { PT_LOAD, PF_R | PF_X, CODE_OFFSET, PAGE_BYTES + CODE_OFFSET, .p_filesz = CODE_SIZE },
            { PT_LOAD, PF_R | PF_W, DATA_OFFSET, 2 * PAGE_BYTES + DATA_OFFSET, .p_filesz = 8 },
        },
    };
    struct error err;
    return binary_open_memory(alloc_copy(&file, sizeof(file)), sizeof(file), "program", &err);
}

static void a_mapping_that_starts_far_before_its_code_is_placed_by_that_code(void **state)
{
    AUTO(binary_freep) struct binary *program = open_program();
    uint64_t vaddr;
    assert_non_null(program);
    assert_true(binary_vaddr_of_offset(program, 0, &vaddr));
    assert_int_equal(vaddr, PAGE_BYTES);
    assert_true(binary_vaddr_of_offset(program, DATA_OFFSET - 4, &vaddr));
    assert_int_equal(vaddr, PAGE_BYTES + DATA_OFFSET - 4);
}

static void no_ring_is_smaller_than_a_page(void **state)
{
    assert_int_equal(ring_layout_choose(4, 99, 0, 4096).bytes, PAGE_BYTES);
    assert_int_equal(ring_layout_choose(4, 99, 0, PAGE_BYTES + 1).bytes, 2 * PAGE_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapping_that_starts_far_before_its_code_is_placed_by_that_code),
        cmocka_unit_test(no_ring_is_smaller_than_a_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
