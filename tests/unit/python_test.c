/* What is read from interpreters' files and code objects, checked against the interpreters. */
#include "unit.h"

#include <fcntl.h>
#include <glob.h>

#include "base/alloc.h"
#include "binary/exports.h"
#include "runtime/python/builtins.h"
#include "runtime/python/code_objects.h"
#include "runtime/python/import_path.h"
#include "runtime/python/interpreter.h"
#include "runtime/python/layout.h"
#include "runtime/python/lines.h"
#include "runtime/python/types.h"
#include "unwind/arch_functions.h"

static void for_each_python(void (*check)(const char *python))
{
    glob_t found;
    assert_int_equal(glob("/usr/bin/python3", 0, NULL, &found), 0);
    glob("build/pythons/*/bin/python3", GLOB_APPEND, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check(found.gl_pathv[i]);
    globfree(&found);
}

static FILE *run_python(const char *python, const char *arguments)
{
    AUTO_FREE char *command = alloc_printf("%s -B %s", python, arguments);
    FILE *out = popen(command, "r"); /* NOLINT(cert-env33-c): the command is the test's own */
    assert_non_null(out);
    return out;
}

/* -1 at the end. */
static long next_number(FILE *in)
{
    char word[24];
    return fscanf(in, "%23s", word) == 1 ? strtol(word, NULL, 10) : -1;
}

static void check_line_tables(const char *python)
{
    FILE *in = run_python(python, "tests/workloads/python/line_tables.py");
    size_t code_count = 0;
    for (long minor; (minor = next_number(in)) > 0; code_count++) {
        long first_line = next_number(in);
        AUTO(vec_release) VEC(uint8_t) table = { 0 };
        for (long left = next_number(in); left > 0; left--)
            vec_push(&table, (uint8_t)next_number(in));
        AUTO(vec_release) python_lines lines = { 0 };
        python_lines_decode(&lines, cursor_over(table.items, table.len), (unsigned)minor,
                            (int32_t)first_line);
        long count = next_number(in);
        for (uint32_t i = 0; i < count; i++)
            assert_int_equal(python_lines_find(&lines, 2 * i), next_number(in));
    }
    assert_int_equal(pclose(in), 0);
    assert_true(code_count > 100);
}

static void every_instruction_has_the_interpreters_line(void **state)
{
    for_each_python(check_line_tables);
}

static struct binary *open_binary(const char *path)
{
    struct error err;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct binary *binary = binary_open(fd, path, NULL, &err);
    assert_non_null(binary);
    return binary;
}

static void check_recognition(const char *python)
{
    char name[64] = "";
    FILE *in = run_python(python, "--version");
    assert_non_null(fgets(name, sizeof(name), in));
    assert_int_equal(pclose(in), 0);
    name[strcspn(name, "\n")] = '\0';

    AUTO(binary_freep) struct binary *binary = open_binary(python);
    const struct interpreter *interpreter = interpreter_of(binary);
    if (!interpreter) {
        assert_true(binary_needs_library(binary, "libpython"));
        return;
    }
    assert_string_equal(interpreter->name, name);
    assert_null(interpreter->objection);
    assert_false(interpreter_is_tail_calling(interpreter));

    /* What is found by reading machine code must be what the symbols say, where there are any. */
    struct binary_symbol cold, sorted;
    if (binary_find_local(binary, "_PyEval_EvalFrameDefault.cold", &cold)) {
        struct binary_symbol hot;
        struct fde_range found;
        assert_true(binary_find_export(binary, "_PyEval_EvalFrameDefault", &hot));
        arch_find_cold_part(binary, hot, &found);
        assert_int_equal(found.start_vaddr, cold.vaddr);
        assert_int_equal(found.end_vaddr, cold.vaddr + cold.size);
    }
    if (binary_find_local(binary, "builtin_sorted", &sorted)) {
        struct python_builtins *builtins = python_builtins_new(binary);
        assert_string_equal(python_builtins_name(builtins, sorted.vaddr), "sorted");
        assert_null(python_builtins_name(builtins, interpreter->eval_loop.start_vaddr));
        python_builtins_free(builtins);
    }
}

static void interpreters_are_recognised_from_their_files(void **state)
{
    for_each_python(check_recognition);
    AUTO(binary_freep) struct binary *shell = open_binary("/bin/sh");
    assert_null(interpreter_of(shell));
}

static enum python_layout_status status_of(uint32_t version, struct cursor runtime)
{
    struct python_layout layout;
    struct python_sizes sizes;
    return python_layout_find(version, runtime, &layout, &sizes);
}

static void versions_without_a_layout_are_refused(void **state)
{
    struct cursor none = cursor_over(NULL, 0);
    assert_int_equal(status_of(0x030b02f0, none), PYTHON_LAYOUT_FOUND);
    assert_int_equal(status_of(0x030c00c1, none), PYTHON_LAYOUT_FOUND);
    assert_int_equal(status_of(0x030c00b4, none), PYTHON_LAYOUT_PRE_RELEASE);
    assert_int_equal(status_of(0x036300a1, none), PYTHON_LAYOUT_UNKNOWN_VERSION);
    assert_int_equal(status_of(0x030711f0, none), PYTHON_LAYOUT_UNKNOWN_VERSION);
    assert_int_equal(status_of(0x040b00f0, none), PYTHON_LAYOUT_UNKNOWN_VERSION);
    assert_int_equal(status_of(0x030d00f0, none), PYTHON_LAYOUT_DIFFERS);

    uint64_t offsets[128] = { 0, 0x030d00f0 };
    memcpy(offsets, "xdebugpy", sizeof(offsets[0]));
    for (uint64_t wild = 0; wild < 1 << 20; wild = wild * 300 + 1) {
        for (size_t i = 3; i < ARRAY_LEN(offsets); i++)
            offsets[i] = wild;
        assert_int_equal(status_of(0x030d00f0, cursor_over(offsets, sizeof(offsets))),
                         PYTHON_LAYOUT_DIFFERS);
    }
}

static void check_wrong_members(const char *python)
{
    AUTO(binary_freep) struct binary *binary = open_binary(python);
    const struct interpreter *interpreter = interpreter_of(binary);
    if (!interpreter)
        return;
    struct python_layout layout = interpreter->for_bpf.layout;
    layout.code_path = layout.code_name;
    assert_string_equal(python_types_check(binary, &layout, &(struct python_sizes){ 0 }),
                        "PyCode_Type");
}

static void a_wrong_offset_contradicts_the_types(void **state)
{
    for_each_python(check_wrong_members);
}

static void paths_are_relative_to_the_import_root(void **state)
{
    static const char *const cases[][3] = {
        { "/srv/app/views.py", "app", "app/views.py" },
        { "/srv/app/api/__init__.py", "app.api", "app/api/__init__.py" },
        { "app/views.py", "app", "app/views.py" },
        { "/srv/myapp/views.py", "app", "views.py" },
        { "/srv/manage.py", "", "manage.py" },
        { "x.py", "app", "x.py" },
        { "/usr/lib/python3.11/json/decoder.py", "", "json/decoder.py" },
        { "/v/lib64/python3.13t/site-packages/a/b.py", "", "a/b.py" },
        { "/usr/lib/python3/dist-packages/a/_vendor/b/c.py", "b", "b/c.py" },
        { "/home/python3.11/tools/run.py", "", "run.py" },
        { "/a.zip/p/m.py", "p", "p/m.py" },
        { "<frozen importlib._bootstrap>", "importlib", "<frozen importlib._bootstrap>" },
        { "<template a/b.html>", "", "<template a/b.html>" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_string_equal(python_import_path(cases[i][0], cases[i][1]), cases[i][2]);
}

static void add_piece(struct python_code_objects *codes, uint64_t epoch, struct python_piece piece,
                      const void *bytes, size_t size)
{
    AUTO(vec_release) VEC(uint8_t) record = { 0 };
    piece.minor = 9;
    piece.first_line = 10;
    piece.char_size += !piece.char_size;
    vec_append(&record, &piece, sizeof(piece));
    vec_append(&record, bytes, size);
    python_code_objects_add_piece(codes, epoch << PYTHON_EPOCH_SHIFT,
                                  cursor_over(record.items, record.len));
}

static void add_code(struct python_code_objects *codes, uint64_t epoch, uint64_t key,
                     uint32_t lines_size)
{
    struct python_piece piece = { .key = key, .lines_size = lines_size };
    add_piece(codes, epoch, piece, "f", 1);
    piece.kind = PYTHON_PIECE_PATH;
    add_piece(codes, epoch, piece, "/m.py", 5);
}

/* -1 for code that is not known. */
static long line_at(struct python_code_objects *codes, uint64_t key, int32_t instruction)
{
    uint32_t number;
    struct python_step step = { key, instruction };
    if (python_code_objects_number_frame(codes, &step, &number) != PYTHON_CODE_KNOWN)
        return -1;
    AUTO(profile_freep) struct profile *profile = profile_new();
    return profile_frame(profile, python_code_objects_add_frame(codes, number, profile))->line;
}

static void code_is_kept_for_two_epochs(void **state)
{
    AUTO(python_code_objects_freep) struct python_code_objects *codes = python_code_objects_new();
    add_code(codes, 5, 1, 0);
    add_code(codes, 6, 2, 0);
    assert_int_equal(line_at(codes, 1, 0), 10);
    python_code_objects_forget_frames(codes);
    add_code(codes, 7, 3, 0);
    assert_int_equal(line_at(codes, 1, 0), -1);
    assert_int_equal(line_at(codes, 2, 0), 10);
}

static void a_line_table_counts_only_when_whole(void **state)
{
    AUTO(python_code_objects_freep) struct python_code_objects *codes = python_code_objects_new();
    add_code(codes, 0, 1, 4);
    struct python_piece piece = { .key = 1, .kind = PYTHON_PIECE_LINES, .lines_size = 4 };
    add_piece(codes, 0, piece, "\2\1", 2);
    add_piece(codes, 0, piece, "\2\1", 2);
    assert_int_equal(line_at(codes, 1, 8), 0);
    piece.offset = 2;
    add_piece(codes, 0, piece, "\4\5", 2);
    assert_int_equal(line_at(codes, 1, 8), 16);
    assert_int_equal(line_at(codes, 1, -2), 10);
}

static void a_flood_of_code_is_bounded(void **state)
{
    AUTO(python_code_objects_freep) struct python_code_objects *codes = python_code_objects_new();
    const uint64_t count = 300000;
    for (uint64_t key = 1; key <= count; key++)
        add_code(codes, 0, key, 0);
    assert_int_equal(line_at(codes, 1, 0), 10);
    assert_int_equal(line_at(codes, count, 0), -1);
    add_code(codes, 1, count, 0);
    assert_int_equal(line_at(codes, count, 0), 10);
}

static void strings_of_each_width_become_utf8(void **state)
{
    static const struct {
        uint8_t char_size, size;
        const char *bytes, *text;
    } cases[] = {
        { 1, 2, "\xe9x", "éx" },
        { 2, 2, "\x36\x04", "ж" },
        { 4, 4, "\0\0\2\0", "𠀀" },
        { 2, 4, "\xc3\xdc\xa9\xdc", "é" }, /* a file's name under the C locale */
        { 2, 5, "\0\xd8\0\0x", "\ufffd\ufffd" },
        { 4, 4, "\xff\xff\xff\xff", "\ufffd" },
    };
    AUTO(python_code_objects_freep) struct python_code_objects *codes = python_code_objects_new();
    struct python_piece piece = { .kind = PYTHON_PIECE_THREAD_NAME };
    for (; piece.key < ARRAY_LEN(cases); piece.key++) {
        piece.char_size = cases[piece.key].char_size;
        add_piece(codes, 0, piece, cases[piece.key].bytes, cases[piece.key].size);
        assert_string_equal(python_code_objects_thread_name(codes, piece.key),
                            cases[piece.key].text);
    }
    piece.char_size = 7;
    add_piece(codes, 0, piece, "1234567", 7);
    assert_null(python_code_objects_thread_name(codes, piece.key));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_has_the_interpreters_line),
        cmocka_unit_test(interpreters_are_recognised_from_their_files),
        cmocka_unit_test(versions_without_a_layout_are_refused),
        cmocka_unit_test(a_wrong_offset_contradicts_the_types),
        cmocka_unit_test(paths_are_relative_to_the_import_root),
        cmocka_unit_test(code_is_kept_for_two_epochs),
        cmocka_unit_test(a_line_table_counts_only_when_whole),
        cmocka_unit_test(a_flood_of_code_is_bounded),
        cmocka_unit_test(strings_of_each_width_become_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
