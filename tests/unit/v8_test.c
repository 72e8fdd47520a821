/* What a hostile heap may cost, when a copy of code is believed, and how lacks are counted. */
#include "base/alloc.h"
#include "base/clock.h"
#include "runtime/unnamed.h"
#include "runtime/v8/compiled.h"
#include "unit.h"

enum {
    MAP = 0x100000,
    ARRAY = 0x200000,
    ARRAY_SIZE = 3 << 20,
    CODE = 0x900000,
};

/* An array of bytes, and its map. All else is zeros. */
static bool fetch(void *source, uint64_t key, void *page)
{
    uint64_t words[2] = { 0 };
    if ((uint32_t)key == MAP)
        words[1] = (uint64_t)V8_FIRST_OTHER_TYPE << 32;
    if ((uint32_t)key == ARRAY) {
        words[0] = MAP + 1;
        words[1] = (uint64_t)ARRAY_SIZE << 32;
    }
    memset(page, 0, PAGE_CACHE_PAGE_SIZE);
    memcpy(page, words, sizeof(words));
    return true;
}

static void a_table_that_many_objects_share_is_not_read_without_end(void **state)
{
    struct target_reader reader = { 0 };
    target_reader_begin_round(&reader, NS_PER_SECOND);
    reader.pages.fetch = fetch;
    struct target_memory memory = { 0 };
    struct heap heap = { NULL, &reader, &memory };
    struct buffer table = { 0 };
    for (int try = 0; try < 2; try++) {
        heap_begin(&heap);
        int count = 0;
        while (heap_read_bytes(&heap, ARRAY + 1, &table))
            count++;
        assert_int_equal(count, HEAP_MAX_READ_SIZE / ARRAY_SIZE);
        assert_false(heap_confirm(&heap));
    }
    buffer_free(&table);
    heap_free(&heap);
    target_reader_free(&reader);
}

static void a_caller_is_found_only_in_code_that_can_be_its_own(void **state)
{
    /* Amid nops, a call that returns to offset 13. */
    uint8_t bytes[V8_DIGEST_REACH + 32 + V8_DIGEST_REACH];
    memset(bytes, 0x90, sizeof(bytes));
    bytes[V8_DIGEST_REACH + 8] = 0xe8;
    struct compiled code = { .start_addr = CODE, .size = 32, .bytes = bytes, .exits_offset = 32 };
    struct function function = { 0 }, other = { 0 };
    vec_push(&function.codes, &code);
    struct isolate isolate = { 0 };

    struct code_query query = { CODE + 13, .owners = { &function }, .has_frame = true };
    assert_ptr_equal(compiled_find(&isolate, &query), &code);
    query.addr = CODE + 20;
    assert_null(compiled_find(&isolate, &query));

    __u64 words[V8_DIGEST_WORDS];
    memcpy(words, bytes + 13, sizeof(words));
    query = (struct code_query){ CODE + 13, v8_digest_of(words), { &function }, .has_frame = true };
    assert_ptr_equal(compiled_find(&isolate, &query), &code);
    query.owners[0] = &other;
    assert_null(compiled_find(&isolate, &query));
    query.owners[0] = &function;
    bytes[V8_DIGEST_REACH + 20]++;
    assert_null(compiled_find(&isolate, &query));
    vec_free(&function.codes);
}

static uint32_t add_frame(struct profile *profile, const char *name, uint32_t flags)
{
    struct frame frame = { .function = profile_add_string(profile, name),
                           .kind = FRAME_JAVASCRIPT,
                           .flags = flags };
    return profile_add_frame(profile, &frame);
}

static void a_sample_counts_under_its_innermost_frame_without_a_name(void **state)
{
    struct profile *profile = profile_new();
    assert_string_equal(unnamed_spell("JavaScript", UNNAMED_PROCESS_ENDED).text,
                        "[JavaScript: process ended]");
    for (enum name_lack lack = 0; lack < NAME_LACK_COUNT; lack++) {
        /* The last is a function that a program has given such a name. */
        uint32_t frames[] = { add_frame(profile, "[JavaScript: process ended]", FRAME_UNNAMED),
                              add_frame(profile, unnamed_spell("V8 code", lack).text,
                                        FRAME_UNNAMED),
                              add_frame(profile, "[JavaScript: too much code]", 0) };
        unnamed_count(profile, profile_add_stack(profile, frames, 3), 10 + lack);
        unnamed_count(profile, profile_add_stack(profile, frames + 2, 1), 100);
    }
    for (enum name_lack lack = 0; lack < NAME_LACK_COUNT; lack++)
        assert_int_equal(profile->counts.unnamed_by_lack[lack], 10 + lack);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_that_many_objects_share_is_not_read_without_end),
        cmocka_unit_test(a_caller_is_found_only_in_code_that_can_be_its_own),
        cmocka_unit_test(a_sample_counts_under_its_innermost_frame_without_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
