/*
 * The input is one sample of this very process, which has loaded the interpreters that it can find:
 * registers, stack bytes, and the walkers' pieces and parts. It goes through the whole pipeline.
 *
 * The input is read in words. The first are the registers. Then each record has a word with its
 * type and its length in the two lowest bytes. A word whose top byte is ANCHOR_MARK + N becomes an
 * address near the Nth anchor, so that mutations lead to real code.
 */
#include <dlfcn.h>
#include <glob.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "record/pipeline.h"

enum {
    ANCHOR_MARK = 0xa0,
    STACK_ADDR = 1 << 20,
    JIT_SIZE = 1 << 16,
};

static const struct {
    const char *library, *function;
} interpreters[] = {
    { "/usr/lib/*/libpython3.*.so.1", "_PyEval_EvalFrameDefault" },
    { "/usr/lib/*/libperl.so.5*", "Perl_runops_standard" },
    { "/usr/lib/*/libruby-*.so.*", "rb_iseq_eval" },
};

static uint64_t anchors[2 + ARRAY_LEN(interpreters)] = { STACK_ADDR };
static struct pipeline pipeline;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void start(void)
{
    anchors[1] = (uintptr_t)mmap(NULL, JIT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < ARRAY_LEN(interpreters); i++) {
        AUTO(globfree) glob_t paths;
        void *library = glob(interpreters[i].library, 0, NULL, &paths) == 0
                            ? dlopen(paths.gl_pathv[0], RTLD_LAZY)
                            : NULL;
        anchors[2 + i] = library ? (uintptr_t)dlsym(library, interpreters[i].function) : 0;
    }
    pipeline_init(&pipeline, &(struct mode_list){ 0 }, (struct mode_host){ .period_ns = 1 });
    pipeline.max_kernel_depth = MAX_KERNEL_FRAMES;
    processes_seed(&pipeline.processes, (uint32_t)getpid());
}

static uint64_t take_word(struct cursor *in)
{
    uint64_t word = cursor_u64(in), anchor = (word >> 56) - ANCHOR_MARK;
    return anchor < ARRAY_LEN(anchors) ? anchors[anchor] + (uint16_t)word : word;
}

/* It is no larger than it says, so that the sanitizer sees a read past its end. */
static struct ring_record take_record(struct cursor *in, uint64_t time_ns)
{
    uint64_t head = cursor_u64(in);
    uint32_t choice = head % 256 % (2 * RUNTIME_COUNT + 1), word_count = head / 256 % 256;
    uint32_t type = choice == 0  ? RECORD_STACK_PART
                    : choice % 2 ? RECORD_RUNTIME_PART + choice / 2
                                 : RECORD_RUNTIME_PIECE + choice / 2 - 1;
    size_t size = sizeof(struct record_header) + word_count * sizeof(uint64_t);
    struct record_header *header = alloc_zeroed(1, size);
    *header = (struct record_header){ type, .time_ns = time_ns };
    for (size_t i = 0; i < word_count; i++)
        ((uint64_t *)(header + 1))[i] = take_word(in);
    return (struct ring_record){ header, size };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!pipeline.unwinder)
        start();
    int64_t now_ns = clock_monotonic_ns();
    struct cursor in = cursor_over(data, size);
    struct sample_record sample = { .header = { RECORD_SAMPLE, .time_ns = (uint64_t)now_ns },
                                    .id = { .pid = (uint32_t)getpid(), .tid = (uint32_t)getpid() },
                                    .flags = SAMPLE_HAS_USER_STACK };
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        sample.user.registers[i] = take_word(&in);
    cursor_read(&in, sample.user.code, sizeof(sample.user.code));

    struct ring_batch batch = { 0 };
    while (in.left) {
        struct ring_record record = take_record(&in, (uint64_t)now_ns);
        if (record.header->type >= RECORD_FIRST_PART)
            vec_push(&batch.parts, record);
        else
            vec_push(&batch.items, { now_ns, record });
    }
    struct ring_record closing = { &sample.header, offsetof(struct sample_record, kernel_addrs) };
    vec_push(&batch.items, { now_ns, closing, 0, (uint32_t)batch.parts.len });
    pipeline_feed(&pipeline, &batch, now_ns);
    runtimes_on_moment(&pipeline.runtimes, RUNTIME_AFTER_ROUND);
    pipeline_clear(&pipeline);

    for (size_t i = 0; i + 1 < batch.items.len; i++)
        free((void *)batch.items.items[i].record.header);
    vec_for_each(part, &batch.parts)
        free((void *)part->header);
    vec_free(&batch.items);
    vec_free(&batch.parts);
    return 0;
}
