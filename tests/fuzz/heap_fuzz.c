/*
 * The input is what a few processes report of their allocations, in four bytes an event. The bytes
 * that the ledger calls live must be those that were never freed.
 */
#include "base/clock.h"
#include "mode/heap_ledger.h"

enum {
    PROCESS_COUNT = 4,
    ADDR_COUNT = 16,
};

enum action {
    ALLOCATE,
    FREE,
    FREE_UNHEARD, /* its record was lost */
    EXIT,
    EXECUTE,
    ACTION_COUNT,
};

/* What BPF would know. */
struct kernel {
    struct heap_sample blocks[PROCESS_COUNT][ADDR_COUNT];
    uint64_t exec_counts[PROCESS_COUNT];
    uint64_t last_id;
    int64_t live_bytes;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_live(void *context, struct heap_key key, uint64_t id, bool forgets)
{
    const struct kernel *kernel = context;
    return kernel->blocks[key.space % PROCESS_COUNT][key.addr].id == id;
}

static void release(struct kernel *kernel, struct heap_sample *block)
{
    kernel->live_bytes -= (int64_t)block->weight;
    *block = (struct heap_sample){ 0 };
}

/* What a process leaves at its exit stays live. */
static void end_program(struct heap_ledger *ledger, uint32_t process, int64_t time_ns, bool by_exec)
{
    struct kernel *kernel = ledger->context;
    heap_ledger_end_process(ledger, 1 + process, time_ns, by_exec);
    for (size_t addr = 0; by_exec && addr < ADDR_COUNT; addr++)
        release(kernel, &kernel->blocks[process][addr]);
    memset(kernel->blocks[process], 0, sizeof(kernel->blocks[process]));
    kernel->exec_counts[process]++;
}

static void act(struct heap_ledger *ledger, const uint8_t event[4], int64_t time_ns)
{
    struct kernel *kernel = ledger->context;
    enum action action = event[0] % ACTION_COUNT;
    uint32_t process = event[1] % PROCESS_COUNT;
    uint64_t addr = event[2] % ADDR_COUNT;
    uint64_t space = kernel->exec_counts[process] * PROCESS_COUNT + process;
    struct heap_sample *block = &kernel->blocks[process][addr];
    if (action == EXIT || action == EXECUTE) {
        end_program(ledger, process, time_ns, action == EXECUTE);
        return;
    }
    if (block->id && action != FREE_UNHEARD)
        heap_ledger_remove(ledger, &(struct heap_record){ .header.time_ns = (uint64_t)time_ns,
                                                          .space = space,
                                                          .id = block->id });
    release(kernel, block);
    if (action != ALLOCATE)
        return;
    *block =
        (struct heap_sample){ space, addr, 1, UINT64_C(1) << event[3] % 46, ++kernel->last_id };
    kernel->live_bytes += (int64_t)block->weight;
    struct context context = { 0 };
    context_set_number(&context, LABEL_RUN, event[1] / PROCESS_COUNT % 4);
    heap_ledger_add(
        ledger, block, 1 + process,
        (struct tally_entry){ event[3] % 3, tally_add_context(ledger->tally, &context), time_ns });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct kernel kernel = { 0 };
    struct tally tally = { .keeps_times = size % 2, .mode_values = HEAP_PEAK };
    struct heap_ledger ledger = { &tally, is_live, &kernel };
    int64_t time_ns = NS_PER_SECOND;
    for (size_t at = 0; at + 4 <= size; at += 4) {
        time_ns += data[at] / ACTION_COUNT * NS_PER_MS;
        act(&ledger, data + at, time_ns);
    }
    heap_ledger_reconcile(&ledger, time_ns);
    heap_ledger_put(&ledger, 0);
    for (uint32_t id = 0; id < tally_entry_count(&tally); id++)
        kernel.live_bytes -= tally_entry_values(&tally, id)[HEAP_LIVE];
    if (kernel.live_bytes)
        abort();
    heap_ledger_clear(&ledger);
    tally_clear(&tally, NULL);
    return 0;
}
