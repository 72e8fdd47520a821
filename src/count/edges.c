/* Reads the map of edges, and remembers how much of each is in the tally. */
#include "count/edges.h"

#include <bpf/bpf.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"

/* Between sweeps of a map that stays full, since each reads all of it. */
#define FULL_SWEEP_INTERVAL_NS (2 * NS_PER_SECOND)

enum {
    BATCH_SIZE = 1024,
};

struct edge {
    uint64_t added;           /* of its count */
    struct tally_entry entry; /* of its last sample */
    bool has_entry;           /* which is valid until the take */
    bool is_overdue;
};

struct edge_row {
    struct edge_key key;
    struct edge_count value;
};

typedef VEC(struct edge_row) vec_edge_row;

static uint64_t hash_of(const struct edge_key *key)
{
    uint64_t hash = hash_u64(key->caller_addr) + ((uint64_t)key->counted << 32 | key->tid);
    return hash_u64(hash_u64(hash) + ((uint64_t)key->thread_start_ns << 32 | key->exec_count));
}

static struct edge *edge_of(struct edges *edges, const struct edge_key *key)
{
    struct map_entry *entry = map_insert(&edges->known, hash_of(key), NULL);
    return entry->pointer = entry->pointer ?: alloc_one(struct edge);
}

void edges_free(struct edges *edges)
{
    map_for_each(entry, &edges->known)
        free(entry->pointer);
    map_free(&edges->known);
    vec_free(&edges->sites);
}

static void add_site(struct edges *edges, struct site site)
{
    vec_push(&edges->sites, tally_add_site(edges->tally, site, &edges->processes->origins));
}

/* Starts a stack with what was called. Returns whether that is a function. */
static bool begin_stack(struct edges *edges, uint32_t index)
{
    const struct counted *counted = &edges->callees->counted.items[index];
    edges->sites.len = 0;
    if (!counted->origin) {
        uint32_t name = interner_add_text(&edges->tally->texts, counted->name);
        add_site(edges, (struct site){ name, .kind = SITE_EVENT });
        return false;
    }
    add_site(edges, (struct site){ .kind = SITE_CALLED });
    add_site(edges, (struct site){ counted->vaddr, .origin = counted->origin->id, SITE_CODE });
    return true;
}

/* The callee takes the place of the probed instruction, which for an ifunc has another name. */
static uint32_t stack_with_callee(struct edges *edges, uint32_t counted, uint32_t sampled)
{
    struct tally *tally = edges->tally;
    bool is_function = begin_stack(edges, counted);
    const uint32_t *sites = tally_stack(tally, sampled).frames;
    size_t len = tally_stack(tally, sampled).len, first = 0;
    /* A runtime's frames lie before the function that runs them, which has not begun to. */
    while (is_function && first < len && tally_site(tally, sites[first])->kind == SITE_RUNTIME)
        first++;
    vec_append(&edges->sites, sites, first);
    first += is_function && first < len && tally_site(tally, sites[first])->kind != SITE_TRUNCATED;
    vec_append(&edges->sites, sites + first, len - first);
    return tally_add_stack(tally, edges->sites.items, edges->sites.len);
}

/* The stack of calls that no sample saw: the callee, and its caller if that can still be found. */
static uint32_t bare_stack(struct edges *edges, const struct edge_key *key, uint32_t pid,
                           uint64_t calls)
{
    begin_stack(edges, key->counted);
    const struct process *process = map_pointer(&edges->processes->by_pid, pid);
    /* After an exec, a process has its old exec_count until BPF identifies it again. */
    bool is_caller = process && process->is_identified && process->exec_count == key->exec_count;
    const struct mapping *mapping =
        is_caller ? space_find(&process->space, key->caller_addr - 1) : NULL;
    if (mapping && mapping->origin->binary)
        add_site(edges, (struct site){ key->caller_addr - 1 - mapping->range.bias,
                                       .origin = mapping->origin->id, SITE_CODE });
    else
        edges->without_caller += calls;
    add_site(edges, (struct site){ .kind = SITE_TRUNCATED });
    edges->has_sampled = true;
    return tally_add_stack(edges->tally, edges->sites.items, edges->sites.len);
}

static void add_calls(struct edges *edges, uint32_t index, struct tally_entry entry, uint64_t calls)
{
    struct counted *counted = &edges->callees->counted.items[index];
    counted->hits += counted->is_syscall ? 0 : calls;
    edges->probe_hits += counted->is_syscall ? 0 : calls;
    tally_values(edges->tally, entry)[edges->callees->counting->value] += (int64_t)calls;
}

void edges_add_sample(struct edges *edges, const struct sample_record *record,
                      struct tally_entry entry)
{
    const struct counted_call *call = &record->call;
    if (call->counted >= edges->callees->counted.len)
        return;
    struct edge_key key = { call->caller_addr, (uint32_t)call->counted, record->id.tid,
                            (uint32_t)record->thread_start_ns, record->id.exec_count };
    struct edge *edge = edge_of(edges, &key);
    uint64_t calls = call->count > edge->added ? call->count - edge->added : 0;
    if (record->flags & SAMPLE_WITHOUT_STACKS) {
        processes_resolve(edges->processes, &record->id, NULL, entry.time_ns);
        entry.stack = bare_stack(edges, &key, record->id.pid, calls);
    } else {
        entry.stack = stack_with_callee(edges, key.counted, entry.stack);
    }
    *edge = (struct edge){ edge->added + calls, entry, true };
    edges->has_sampled |= calls > 1;
    add_calls(edges, key.counted, entry, calls);
}

static void add_unannounced(struct edges *edges, const struct edge_key *key, uint32_t pid,
                            uint64_t calls)
{
    const struct process *process = map_pointer(&edges->processes->by_pid, pid);
    bool is_replaced = process && process->is_identified && process->exec_count != key->exec_count;
    const char *name = process && !is_replaced && *process->name ? process->name : "[unknown]";
    struct context context = { 0 };
    context_set_text(&context, LABEL_PROCESS,
                     tally_add_task_name(edges->tally, name, strlen(name)));
    if (pid) {
        context_set_number(&context, LABEL_PID, pid);
        context_set_number(&context, LABEL_TID, key->tid);
    }
    struct tally_entry entry = { bare_stack(edges, key, pid, calls),
                                 tally_add_context(edges->tally, &context), clock_monotonic_ns() };
    add_calls(edges, key->counted, entry, calls);
}

/* Adds the calls that no sample has stood for. With `may_wait`, an edge that has had no sample is
 * left for the next time, once, since its sample may still be in a ring. */
static void settle(struct edges *edges, const struct edge_row *row, bool may_wait)
{
    struct edge *edge = edge_of(edges, &row->key);
    if (row->value.count <= edge->added || row->key.counted >= edges->callees->counted.len)
        return;
    edge->is_overdue = !edge->has_entry && may_wait && !edge->is_overdue;
    if (edge->is_overdue)
        return;
    if (edge->has_entry)
        add_calls(edges, row->key.counted, edge->entry, row->value.count - edge->added);
    else
        add_unannounced(edges, &row->key, row->value.pid, row->value.count - edge->added);
    edges->has_sampled = true;
    edge->added = row->value.count;
}

static void read_rows(const struct edges *edges, vec_edge_row *rows)
{
    AUTO_FREE struct edge_key *keys = alloc_zeroed(BATCH_SIZE, sizeof(*keys));
    AUTO_FREE struct edge_count *values = alloc_zeroed(BATCH_SIZE, sizeof(*values));
    uint64_t position = 0;
    for (int result = 0; result == 0;) {
        uint32_t count = BATCH_SIZE;
        result =
            bpf_map_lookup_batch(edges->map_fd, &position, &position, keys, values, &count, NULL);
        for (uint32_t i = 0; (result == 0 || result == -ENOENT) && i < count; i++)
            vec_push(rows, { keys[i], values[i] });
    }
}

void edges_collect(struct edges *edges, bool is_recording)
{
    AUTO(vec_release) vec_edge_row rows = { 0 };
    read_rows(edges, &rows);
    vec_for_each(row, &rows)
        settle(edges, row, is_recording);
    map_for_each(entry, &edges->known)
        ((struct edge *)entry->pointer)->has_entry = false;
    /* The settings are only read: a fork that names one span's profile shares them. */
    for (uint32_t i = 0; i < edges->callees->counted.len; i++) {
        struct counted *counted = &edges->callees->counted.items[i];
        int64_t calls = (int64_t)__atomic_load_n(&edges->settings->unplaced[i], __ATOMIC_SEQ_CST) -
                        counted->unplaced_added;
        if (calls <= 0)
            continue;
        counted->unplaced_added += calls;
        add_unannounced(edges, &(struct edge_key){ .counted = i }, 0, (uint64_t)calls);
    }
}

static uint64_t count_unplaced(const struct edges *edges)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < edges->callees->counted.len; i++)
        calls += __atomic_load_n(&edges->settings->unplaced[i], __ATOMIC_RELAXED);
    return calls;
}

static bool is_sweep_due(const struct edges *edges, int64_t now_ns)
{
    if (edges->known.len > edges->kept + (MAX_EDGES - edges->kept) / 8)
        return true;
    /* A full map gains no edges, so the only sign of it is that calls find no room. */
    return now_ns - edges->swept_ns >= FULL_SWEEP_INTERVAL_NS &&
           count_unplaced(edges) != edges->unplaced_at_sweep;
}

void edges_sweep(struct edges *edges, int64_t now_ns, void (*drain)(void *context), void *context)
{
    if (!is_sweep_due(edges, now_ns))
        return;
    AUTO(vec_release) vec_edge_row rows = { 0 }, ended = { 0 };
    AUTO(map_free) struct map is_alive = { 0 };
    read_rows(edges, &rows);
    vec_for_each(row, &rows) {
        bool is_new;
        struct map_entry *thread = map_insert(&is_alive, row->key.tid, &is_new);
        if (is_new)
            thread->value = procfs_thread_is_alive(row->key.tid);
        if (!thread->value)
            vec_push(&ended, *row);
    }
    drain(context);
    vec_for_each(row, &ended) {
        if (bpf_map_lookup_elem(edges->map_fd, &row->key, &row->value) < 0)
            continue;
        settle(edges, row, false);
        bpf_map_delete_elem(edges->map_fd, &row->key);
        free(map_pointer(&edges->known, hash_of(&row->key)));
        map_remove(&edges->known, hash_of(&row->key));
    }
    edges->kept = edges->known.len < MAX_EDGES ? edges->known.len : MAX_EDGES;
    edges->swept_ns = now_ns;
    edges->unplaced_at_sweep = count_unplaced(edges);
}
