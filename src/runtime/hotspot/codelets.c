/* Reads them all when the interpreter is first seen to run, by when it is complete. */
#include "runtime/hotspot/codelets.h"

#include "base/search.h"
#include "base/text.h"

enum {
    MAX_CODELETS = 1024,
};

static enum codelet_role role_of(const char *description)
{
    if (strstr(description, "method entry point"))
        return CODELET_ENTRY;
    if (strstr(description, "return entry points"))
        return CODELET_RETURN;
    if (text_starts_with(description, "deoptimization entry"))
        return CODELET_DEOPT;
    return strstr(description, "invoke") ? CODELET_INVOKE : CODELET_OTHER;
}

static void read_codelets(struct jvm *jvm)
{
    uint64_t queue = jvm_get(jvm, 0, JVM_INTERPRETER);
    uint64_t addr = jvm_get(jvm, queue, JVM_QUEUE_START);
    uint64_t end_addr = addr + jvm_get(jvm, queue, JVM_QUEUE_SIZE);
    while (addr < end_addr && jvm->codelets.len < MAX_CODELETS && !jvm->memory.failure) {
        uint64_t size = jvm_get(jvm, addr, JVM_CODELET_SIZE);
        if (!size || size > end_addr - addr)
            break;
        char description[40];
        jvm_read_text(&jvm->memory, jvm_get(jvm, addr, JVM_CODELET_DESCRIPTION), description,
                      sizeof(description));
        vec_push(&jvm->codelets, { addr, addr + size, role_of(description) });
        addr += size;
    }
    /* The last to be generated are those for deoptimisation. */
    if (jvm->memory.failure ||
        (jvm->codelets.len && jvm->codelets.items[jvm->codelets.len - 1].role != CODELET_DEOPT))
        jvm->codelets.len = 0;
}

const struct codelet *codelets_find(struct jvm *jvm, uint64_t addr)
{
    jvm->memory.failure = READ_NO_FAILURE;
    if (!jvm->codelets.len)
        read_codelets(jvm);
    const struct codelet *all = jvm->codelets.items;
    size_t index = partition_point(i, jvm->codelets.len, all[i].end_addr <= addr);
    if (index < jvm->codelets.len && addr >= all[index].start_addr)
        return &all[index];
    jvm_note_fault(jvm);
    return NULL;
}
