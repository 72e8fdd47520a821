/* Perf maps as runtimes write them, and as nobody should. */
#include "unit.h"

#include <sys/mman.h>

#include "base/buffer.h"
#include "base/scope.h"
#include "runtime/perf_map/perf_map.h"

struct search {
    uint64_t addr, end_offset;
    char *name;
};

static void note_line(void *context, const struct perf_map_line *line)
{
    struct search *search = context;
    if (search->addr < line->addr || search->addr - line->addr >= line->size)
        return;
    free(search->name);
    search->name = strdup(line->name);
    search->end_offset = line->end_offset;
}

static void expect_name(const char *map, uint64_t addr, const char *expected)
{
    AUTO_CLOSE int fd = memfd_create("map", 0);
    assert_int_equal(pwrite(fd, map, strlen(map), 0), strlen(map));
    struct budget budget = budget_of(60 * NS_PER_SECOND);
    struct search search = { addr };
    assert_true(perf_map_read(&(struct perf_map_text){ NULL, fd, strlen(map) }, &budget, note_line,
                              &search));
    assert_string_equal(search.name ?: "(none)", expected);
    assert_true(!search.name || !map[search.end_offset] || map[search.end_offset - 1] == '\n');
    free(search.name);
}

static void each_runtimes_spelling_is_read(void **state)
{
    expect_name("1000 20 JS:*f /a b.js:1:2\n", 0x101f, "JS:*f /a b.js:1:2");
    expect_name("0x0000000000001000 0x0000000000000020 int A.b(int)\n", 0x1000, "int A.b(int)");
    expect_name("\n# note\r\n1000\t20\tcrlf\r\n", 0x1000, "crlf");
    expect_name("1000 20 unfinished", 0x1000, "unfinished");
}

static void an_entry_covers_its_own_bytes_only(void **state)
{
    expect_name("1000 20 f\n", 0x1020, "(none)");
    expect_name("1000 20 f\n", 0xfff, "(none)");
    expect_name("1000 0 f\n1000 20 \n1000 -1 f\n1000\n", 0x1000, "(none)");
    expect_name("ffffffffffffff00 2000 wraps\n", 0x1000, "(none)");
}

static void a_long_line_costs_no_other_line(void **state)
{
    AUTO(buffer_free) struct buffer map = { 0 };
    buffer_printf(&map, "1000 20 %0300000d\n", 0);
    for (int i = 0; i < 10000; i++)
        buffer_printf(&map, "%x 10 f%d\n", 0x2000 + 16 * i, i);
    expect_name(buffer_text(&map), 0x2000, "f0");
    expect_name(buffer_text(&map), 0x2000 + 16 * 9999, "f9999");
    AUTO(buffer_free) struct buffer cut = { 0 };
    buffer_printf(&cut, "%01024d", 0);
    expect_name(buffer_text(&map), 0x1000, buffer_text(&cut));
}

static void a_name_that_the_writers_buffer_has_cut_is_not_used(void **state)
{
    const char *lines = "\n1000 20 whole\n2000 20 parse";
    AUTO(buffer_free) struct buffer map = { 0 };
    buffer_printf(&map, "%*s", PERF_MAP_BLOCK_BYTES, lines);
    expect_name(buffer_text(&map), 0x1000, "whole");
    expect_name(buffer_text(&map), 0x2000, "(none)");
    buffer_add_text(&map, "_header\n");
    expect_name(buffer_text(&map), 0x2000, "parse_header");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_runtimes_spelling_is_read),
        cmocka_unit_test(an_entry_covers_its_own_bytes_only),
        cmocka_unit_test(a_long_line_costs_no_other_line),
        cmocka_unit_test(a_name_that_the_writers_buffer_has_cut_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
