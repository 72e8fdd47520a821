/*
 * The input is the memory of an interpreter whose tasks are read, from BASE_ADDR on. Its first
 * words are the minor version and the address of the set of tasks.
 */
#include <sys/param.h>

#include "runtime/python/await_chains.h"
#include "runtime/python/layout.h"

enum {
    BASE_ADDR = 0x10000,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool fetch(void *source, uint64_t addr, void *page)
{
    struct cursor in = cursor_at(*(const struct cursor *)source, addr - BASE_ADDR);
    memset(page, 0, PAGE_CACHE_PAGE_SIZE);
    cursor_read(&in, page, MIN(in.left, PAGE_CACHE_PAGE_SIZE));
    return !in.failed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor memory = cursor_over(data, size), in = memory;
    /* Later versions need their published offsets, so they are tried with those of 3.12. */
    uint8_t minor = (uint8_t)cursor_u64(&in);
    struct python_layout layout;
    struct python_sizes sizes;
    if (python_layout_find(0x030000f0U | MIN(minor, 12U) << 16, cursor_over(NULL, 0), &layout,
                           &sizes) != PYTHON_LAYOUT_FOUND)
        return 0;
    layout.minor = minor;
    layout.thread_tasks = minor >= 14 ? sizeof(uint64_t) : 0;

    AUTO(python_code_objects_freep) struct python_code_objects *codes = python_code_objects_new();
    const char *name = "request";
    const vec_text variables = { &name, 1 };
    AUTO(python_task_reader_free) struct python_task_reader reader = { .variables = &variables };
    reader.objects.pages = (struct page_cache){ fetch, &memory };
    reader.frames = (struct python_frames){ &reader.objects, codes };
    struct python_task_memory tasks = { { BASE_ADDR, cursor_u64(&in) } };
    struct tally tally = { 0 };
    AUTO(vec_release) vec_waiting_task found = { 0 };
    for (int look = 0; look < 2; look++) {
        python_objects_begin(&reader.objects, &layout, 50000);
        python_frames_begin(&reader.frames, 0);
        python_task_reader_look(&reader, &tasks, 16);
        python_await_chains_add(&reader, &(struct python_loop_labels){ BASE_ADDR }, 1, &tally,
                                &found);
    }
    tally_clear(&tally, NULL);
    map_free(&tasks.digests);
    return 0;
}
