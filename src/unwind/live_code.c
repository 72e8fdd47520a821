/*
 * A page is read anew for the first sample that is later than its last reading, and its rules last
 * while its bytes stay the same. Once the process has ended, the last reading stands.
 */
#include "unwind/live_code.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/scope.h"
#include "unwind/arch.h"
#include "unwind/time_budget.h"

enum {
    PAGE_BYTES = 4096,
    OVERLAP = 16, /* from the next page, for an instruction that lies across the two */
    MAX_PAGES = 1024,
    MAX_RULES = 1 << 16,
};

struct live_page {
    int64_t read_ns;
    struct map rules; /* from an offset, and whether it was interrupted, to a struct rule */
    size_t size;      /* 0 if it could not be read */
    uint8_t bytes[PAGE_BYTES + OVERLAP];
};

static void forget_rules(struct live_page *page)
{
    map_for_each(entry, &page->rules)
        free(entry->pointer);
    map_free(&page->rules);
}

void live_code_free(struct live_code *live)
{
    map_for_each(entry, &live->pages) {
        forget_rules(entry->pointer);
        free(entry->pointer);
    }
    map_free(&live->pages);
    live->rule_count = 0;
}

static void refresh(struct live_page *page, const struct live_memory *memory, uint64_t start_addr)
{
    uint8_t bytes[sizeof(page->bytes)];
    page->read_ns = clock_monotonic_ns();
    size_t size = memory->read(memory->context, start_addr, bytes, sizeof(bytes)) ? sizeof(bytes)
                  : memory->read(memory->context, start_addr, bytes, PAGE_BYTES)  ? PAGE_BYTES
                                                                                  : 0;
    if (!size || (size == page->size && memcmp(bytes, page->bytes, size) == 0))
        return;
    forget_rules(page);
    memcpy(page->bytes, bytes, size);
    page->size = size;
}

/* NULL outside JIT code. A range's tag tells one process from another. */
static struct live_page *page_at(struct walk *walk, uint64_t addr)
{
    const struct code_range *range = walk_find_range(walk, addr);
    if (!range || !range->is_jit)
        return NULL;
    uint64_t start_addr = addr - addr % PAGE_BYTES;
    bool is_new;
    struct map_entry *entry =
        map_insert(&walk->live_code->pages, hash_u64(range->tag) ^ start_addr, &is_new);
    if (is_new)
        entry->pointer = alloc_one(struct live_page);
    struct live_page *page = entry->pointer;
    if (is_new || page->read_ns < walk->input->memory.sample_ns)
        refresh(page, &walk->input->memory, start_addr);
    return page;
}

static struct cursor bytes_at(void *walk, uint64_t addr)
{
    const struct live_page *page = page_at(walk, addr);
    if (!page)
        return (struct cursor){ .failed = true };
    return cursor_at(cursor_over(page->bytes, page->size), addr % PAGE_BYTES);
}

/* BPF has copied the leaf's next bytes at the time of the sample, if they could be read. */
static bool has_changed(struct walk *walk, const struct frame_state *frame)
{
    static const uint8_t unread[SNAPSHOT_CODE_SIZE];
    const struct user_snapshot *snapshot = walk->input->snapshot;
    if (frame_ip(frame) != snapshot->registers[REGISTER_IP] ||
        memcmp(snapshot->code, unread, sizeof(unread)) == 0)
        return false;
    struct cursor now = bytes_at(walk, frame_ip(frame));
    size_t size = now.left < sizeof(unread) ? now.left : sizeof(unread);
    return !size || memcmp(now.next, snapshot->code, size) != 0;
}

static const struct rule *find_rule(struct walk *walk, const struct code *code,
                                    const struct frame_state *frame)
{
    bool is_return = !frame->registers.interrupted;
    uint64_t key = frame_ip(frame) % PAGE_BYTES * 2 + is_return;
    struct live_page *page = page_at(walk, frame_ip(frame));
    if (!page || !page->size)
        return NULL;
    if (!map_find(&page->rules, key)) {
        struct rule rule = { .kind = RULE_NONE };
        struct call call;
        if (!is_return || arch_call_before(code, frame_ip(frame), &call))
            arch_emulate_to_return(code, frame_ip(frame), is_return, &rule);
        map_insert(&page->rules, key, NULL)->pointer = alloc_copy(&rule, sizeof(rule));
        walk->live_code->rule_count++;
    }
    return map_pointer(&page->rules, key);
}

bool live_code_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    struct live_code *live = walk->live_code;
    if (!walk->input->memory.read)
        return false;
    AUTO(time_budget_end) struct time_budget budget = time_budget_begin_on(&live->paid_until_ns);
    if (!time_budget_is_allowed(&budget)) {
        walk->rules->refusals++;
        return false;
    }
    if (live->pages.len > MAX_PAGES || live->rule_count > MAX_RULES)
        live_code_free(live);
    const struct code code = { .bytes_at = bytes_at, .context = walk };
    const struct rule *known = has_changed(walk, callee) ? NULL : find_rule(walk, &code, callee);
    if (!known || known->kind != RULE_OFFSETS)
        return false;
    const struct rule rule = *known;
    struct call call;
    /* An indirect jump is taken for a tail call only where the stack is as a call leaves it. */
    return walk_try_rule(walk, &rule, callee, caller) &&
           (!(rule.flags & RULE_TENTATIVE) || frame_sp(caller) % CALL_ALIGNMENT == 0) &&
           (caller->range->is_jit ? arch_call_before(&code, frame_ip(caller), &call)
                                  : caller->range->binary != NULL);
}
