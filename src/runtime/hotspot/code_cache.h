/* Finds the blob, as HotSpot calls a piece of generated code, that held an address at a sample. */
#pragma once

#include "base/cursor.h"
#include "runtime/hotspot/jvm.h"

enum blob_kind {
    BLOB_STUB,
    BLOB_INTERPRETER,
    BLOB_COMPILED,
    BLOB_NATIVE_CALL, /* leads from Java to a native method, and has no scopes */
};

enum blob_part {
    PART_CODE,
    PART_PC_DESCS,
    PART_SCOPES,
    PART_METADATA, /* the addresses of the methods that scopes refer to */
    PART_COUNT,
};

/* None of this changes in a blob's life. */
struct blob_header {
    uint64_t start_addr, size, name_addr, frame_bytes;
    struct {
        uint64_t addr, size;
    } parts[PART_COUNT];

    /* Of a method. */
    uint64_t method_addr, compile_id;
    uint64_t stubs_addr;     /* where its own code ends */
    uint64_t deopt_addrs[2]; /* a deoptimised frame returns to one of these... */
    uint64_t pc_slot_offset; /* ...and has its true address here, from its stack pointer */
};

struct blob {
    struct blob_header header;
    enum blob_kind kind;
    char name[64];
    uint64_t serial, copied_round;
    struct sighting sighting;
    uint64_t tried_round;
    struct cursor
        parts[PART_COUNT]; /* calls and constants in the code may have been patched since */
    struct map rules;      /* of a stub, by address; each is from malloc */
    size_t kept_bytes;
    uint8_t bytes[];
};

/* Finds the code heaps. False while there are none. */
bool code_cache_open(struct jvm *jvm);
void code_cache_free(struct jvm *jvm);
void code_cache_free_retired(struct jvm *jvm);

bool code_cache_holds(const struct jvm *jvm, uint64_t addr);
/* NULL with the JVM's `fault` set if it is not known what lay there. */
struct blob *code_cache_find(struct jvm *jvm, uint64_t addr);
/* The same with a newer copy, for a blob that may have been copied before it was filled. */
struct blob *code_cache_renew(struct jvm *jvm, struct blob *blob, uint64_t addr);

/* From there to the end of the code. */
static inline struct cursor blob_code_at(const struct blob *blob, uint64_t addr)
{
    return cursor_at(blob->parts[PART_CODE], addr - blob->header.parts[PART_CODE].addr);
}
