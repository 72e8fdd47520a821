/* Most calls find their edge in a cache, by addresses alone, and take no lock. */
#include "calls/edges.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "calls/codes.h"
#include "calls/contexts.h"
#include "calls/records.h"

enum {
    CACHE_SIZE = 1 << 15,
    /* Past this, a new edge is common to all threads and labels. */
    MAX_EDGES_WITH_CONTEXT = 1 << 20,
    /* How many of an edge's calls are all walked. Fewer functions and edges allow more. */
    MIN_EXACT_CALLS = 16,
    MAX_EXACT_CALLS = 4096,
    EXACT_CALLS_OF_ALL_EDGES = 1 << 20,
    MAX_MEAN_GAP = 1024,
    /* Past this, stacks are walked only as an edge's calls double. */
    MANY_NODES = 1 << 18,
    WALKS_PER_READER_CHECK = 256,
};

struct edge_key {
    uint32_t context, caller, line, offset, callee;
};

struct edge {
    /* The addresses of its last call. They are valid while `epoch` equals codes_epoch. */
    const void *callee, *caller_code;
    intptr_t instruction;
    uint32_t epoch;

    int32_t calls_to_skip; /* before the next walk */
    __u64 *calls;          /* of the stack that was last walked */
    struct edge_key key;
    uint32_t planned_calls; /* up to the next walk; it stops growing where it no longer matters */
};

struct call {
    void *callee; /* a code object, or else `builtin` */
    struct builtin *builtin;
    const struct frame *frame;
    struct frame *caller;
};

struct step {
    uint32_t function, line, node;
};

static struct edge *cache[CACHE_SIZE] __attribute__((aligned(4096)));
static struct {
    struct table edges, callees;
    struct pool pool;
    size_t node_count, walk_count;
    size_t last_depth;
} all;
static uint32_t fork_count = 1;
/* The walk in progress, leaf first; and the last one, root first, whose nodes are known. */
static struct step walked[PYTHON_COUNTS_MAX_DEPTH], last[PYTHON_COUNTS_MAX_DEPTH];

void edges_forget(void)
{
    /* That fails where pages are larger than its alignment, or are locked. */
    if (madvise((void *)cache, sizeof(cache), MADV_DONTNEED) < 0)
        memset((void *)cache, 0, sizeof(cache));
    table_free(&all.edges);
    table_free(&all.callees);
    pool_free(&all.pool);
    memset(&all, 0, sizeof(all));
    fork_count++;
}

static uint32_t add_node(uint32_t parent, const struct step *step, bool may_add)
{
    struct python_node_record record = {
        { PYTHON_RECORD_NODE, sizeof(record) }, parent, step->function, step->line
    };
    uint64_t end = shared->end;
    uint32_t id = step->function ? records_intern(&record.record, may_add) : 0;
    all.node_count += shared->end != end;
    return id;
}

static uint32_t add_whole_stack(size_t depth)
{
    size_t same = 0;
    while (same < MIN(depth, all.last_depth) &&
           last[same].function == walked[depth - 1 - same].function &&
           last[same].line == walked[depth - 1 - same].line)
        same++;
    bool may_add = !records_are_crowded();
    for (all.last_depth = same; all.last_depth < depth; all.last_depth++) {
        struct step *step = &last[all.last_depth];
        *step = walked[depth - 1 - all.last_depth];
        step->node = add_node(all.last_depth ? step[-1].node : PYTHON_NODE_ROOT, step, may_add);
        if (!step->node)
            return 0;
    }
    return last[depth - 1].node;
}

static uint32_t add_leaf_end(size_t depth)
{
    records_note_fault(PYTHON_FAULT_STACKS);
    uint32_t node = PYTHON_NODE_UNKNOWN;
    while (node && depth--)
        node = add_node(node, &walked[depth], true);
    return node;
}

static uint32_t walk_stack(struct place callee, struct frame *frame)
{
    size_t depth = 0;
    walked[depth++] = (struct step){ callee.function, callee.line };
    struct place place;
    for (; depth < PYTHON_COUNTS_MAX_DEPTH && place_of_frame(&frame, &place);
         frame = frame_previous(frame))
        walked[depth++] = (struct step){ place.function, place.line };
    uint32_t node = skip_shims(frame) ? 0 : add_whole_stack(depth);
    return node ?: add_leaf_end(MIN(depth, 2));
}

/* The gaps follow from the edge's count alone, so two runs of one program are sampled alike. */
static void plan_next_walk(struct edge *edge)
{
    size_t exact_calls =
        MIN(MAX_EXACT_CALLS / all.callees.len, EXACT_CALLS_OF_ALL_EDGES / all.edges.len);
    uint32_t mean_gap =
        all.node_count > MANY_NODES
            ? edge->planned_calls / 2
            : MIN(edge->planned_calls / MAX(exact_calls, MIN_EXACT_CALLS), MAX_MEAN_GAP);
    uint64_t random = hash_mix(hash_mix(edge->planned_calls, edge->key.line), *edge->calls);
    edge->calls_to_skip = (int32_t)(random % (2 * mean_gap + 1));
    if (edge->calls_to_skip && !shared->has_sampled)
        shared->has_sampled = true;
    edge->planned_calls = MIN(edge->planned_calls + edge->calls_to_skip + 1, 1 << 24);
}

/* Where there is no room for another stack, the edge keeps the one that it has. */
static void choose_counter(struct edge *edge, struct place callee, struct frame *caller)
{
    struct python_counter_record record = { { PYTHON_RECORD_COUNTER, sizeof(record) },
                                            edge->key.context,
                                            walk_stack(callee, caller) };
    uint32_t id = record.node ? records_intern(&record.record, true) : 0;
    if (id)
        edge->calls = &((struct python_counter_record *)record_at(id))->calls;
    if (edge->calls)
        plan_next_walk(edge);
    if (++all.walk_count % WALKS_PER_READER_CHECK == 0)
        records_check_reader();
}

static struct edge *find_edge(const struct edge_key *key, bool may_add)
{
    uint64_t hash = hash_mix((uint64_t)key->context << 32 | key->callee, 0);
    hash = hash_mix(hash_mix(hash, (uint64_t)key->caller << 32 | key->offset), key->line) | 1;
    struct edge *edge;
    for (; (edge = table_find(&all.edges, hash)); hash += 2)
        if (memcmp(&edge->key, key, sizeof(*key)) == 0)
            return edge;
    if (!may_add || !(edge = pool_take(&all.pool, sizeof(*edge))) ||
        !(table_find(&all.callees, key->callee) || table_add(&all.callees, key->callee, edge)) ||
        !table_add(&all.edges, hash, edge))
        return NULL;
    edge->key = *key;
    return edge;
}

static struct edge *find_edge_in_context(struct edge_key key)
{
    key.context = contexts_find_current();
    bool may_add = all.edges.len < MAX_EDGES_WITH_CONTEXT && !records_are_crowded();
    struct edge *edge = key.context ? find_edge(&key, may_add) : NULL;
    if (edge)
        return edge;
    records_note_fault(PYTHON_FAULT_LABELS);
    key.context = contexts_find_common();
    return key.context ? find_edge(&key, true) : NULL;
}

static struct place place_of_builtin(struct builtin *builtin)
{
    if (builtin->fork_count != fork_count)
        *builtin = (struct builtin){ builtin->name, function_record(builtin->name, NULL, NULL, 0),
                                     fork_count };
    return (struct place){ builtin->function };
}

static inline struct edge **cache_slot(const void *callee, const struct frame *caller)
{
    uint64_t site = caller ? (uintptr_t)frame_code(caller) + (frame_instruction(caller) << 20) : 0;
    return &cache[hash_mix(site + current_context, (uintptr_t)callee << 7) % CACHE_SIZE];
}

/* Returns whether it walked the stack. */
static bool count_locked(struct call *call)
{
    struct place callee =
        call->builtin ? place_of_builtin(call->builtin) : place_of_start(call->callee, call->frame);
    struct place caller = { 0 };
    bool is_known = callee.function && (!place_of_frame(&call->caller, &caller) || caller.function);
    struct edge_key key = { 0, caller.function, caller.line, caller.offset, callee.function };
    struct edge *edge = is_known ? find_edge_in_context(key) : NULL;
    bool walks = edge && edge->calls_to_skip-- <= 0;
    if (walks)
        choose_counter(edge, callee, call->caller);
    if (!edge || !edge->calls) {
        records_note_fault(PYTHON_FAULT_FULL);
        return false;
    }
    ++*edge->calls;
    /* An argument is part of the edge, so it is read at every call. A common edge needs the lock.
     */
    if (callee.has_arguments || caller.has_arguments || edge->key.context != current_context)
        return walks;
    edge->callee = call->callee;
    edge->caller_code = call->caller ? frame_code(call->caller) : NULL;
    edge->instruction = call->caller ? frame_instruction(call->caller) : 0;
    edge->epoch = codes_epoch;
    __atomic_store_n(cache_slot(call->callee, call->caller), edge, __ATOMIC_RELEASE);
    return walks;
}

__attribute__((noinline)) static bool count_slowly(struct call call)
{
    records_lock();
    bool is_chosen = call.builtin || code_of(call.callee)->is_chosen;
    bool has_walked = is_chosen && records_open() && shared->is_counting && count_locked(&call);
    records_unlock();
    if (has_walked)
        contexts_refresh_name();
    return is_chosen && !shared->is_over;
}

static inline bool count_quickly(const void *callee, const struct frame *caller)
{
    if (watched_count)
        contexts_check_variables();
    struct edge *edge = __atomic_load_n(cache_slot(callee, caller), __ATOMIC_ACQUIRE);
    if (!edge || !caller || edge->key.context != current_context || edge->callee != callee ||
        edge->instruction != frame_instruction(caller) || edge->caller_code != frame_code(caller) ||
        edge->epoch != codes_epoch || edge->calls_to_skip <= 0 || !shared->is_counting)
        return false;
    edge->calls_to_skip--;
    ++*edge->calls;
    return true;
}

bool count_code(PyObject *object, const struct frame *frame, struct frame *caller)
{
    if (shared->is_over)
        return false;
    caller = skip_shims(caller);
    return count_quickly(object, caller) ||
           count_slowly((struct call){ object, NULL, frame, caller });
}

void count_builtin(struct builtin *builtin)
{
    if (shared->is_over)
        return;
    struct frame *caller = skip_shims(current_frame());
    if (!count_quickly(builtin, caller))
        count_slowly((struct call){ builtin, builtin, NULL, caller });
}
