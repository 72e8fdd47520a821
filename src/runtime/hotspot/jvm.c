/* Opens a JVM once it has started, and bounds what is kept of it. */
#include "runtime/hotspot/jvm.h"

#include <sys/param.h>

#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/methods.h"

enum {
    /* Past this, all is read anew. One sample may take as much again. */
    MAX_KEPT_BYTES = 64 << 20,
    MAX_BLOBS = 1 << 17,
    /* So a JVM gets a quarter of the time, and 200 ms at once. */
    NS_TO_EARN_WORK = 200,
    MAX_WORK = 4000000,
};

void jvm_forget(struct jvm *jvm)
{
    code_cache_free(jvm);
    java_methods_free(jvm);
    vec_free(&jvm->codelets);
}

void jvm_begin_sample(struct jvm *jvm, struct jvm_clock clock)
{
    if (clock.round_ns > jvm->clock.round_ns)
        jvm->work_done -=
            MIN(jvm->work_done, (uint64_t)(clock.round_ns - jvm->clock.round_ns) / NS_TO_EARN_WORK);
    jvm->clock = clock;
    code_cache_free_retired(jvm);
    java_methods_free_retired(jvm);
    if (jvm->kept_bytes > MAX_KEPT_BYTES || jvm->blobs.len >= MAX_BLOBS)
        jvm_forget(jvm);
}

bool jvm_open(struct jvm *jvm)
{
    if (jvm->is_open || jvm->opening_round == jvm->clock.round)
        return jvm->is_open;
    jvm->opening_round = jvm->clock.round;
    jvm->memory.failure = READ_NO_FAILURE;
    if (jvm->result == LAYOUT_NOT_YET)
        jvm->result = jvm_layout_read(&jvm->layout, &jvm->memory, jvm->export_addrs);
    jvm->is_open = jvm->result == LAYOUT_FOUND && code_cache_open(jvm);
    jvm_note_fault(jvm);
    if (!jvm_is_unread(jvm))
        jvm->fault = STACK_JAVA;
    return jvm->is_open;
}

void jvm_note_fault(struct jvm *jvm)
{
    jvm->fault = jvm->memory.failure == READ_LATER ? STACK_READ_BUDGET
                 : jvm_is_unread(jvm)              ? STACK_PROCESS_ENDED
                                                   : STACK_CODE_REPLACED;
}

bool jvm_is_unread(const struct jvm *jvm)
{
    return jvm->memory.failure && jvm->memory.failure != READ_UNMAPPED;
}

static bool refuse(struct jvm *jvm)
{
    jvm->memory.failure = jvm->memory.failure ?: READ_LATER;
    return false;
}

bool jvm_keep(struct jvm *jvm, size_t bytes)
{
    if (jvm->kept_bytes + bytes > 2 * (size_t)MAX_KEPT_BYTES)
        return refuse(jvm);
    jvm->kept_bytes += bytes;
    return true;
}

bool jvm_spend(struct jvm *jvm, uint64_t work)
{
    if (jvm->work_done > MAX_WORK)
        return refuse(jvm);
    jvm->work_done += work;
    return true;
}

uint64_t jvm_next_serial(void)
{
    static uint64_t last;
    return ++last;
}
