/* Finds the method that lay at an address at a sample, with its name and lines. */
#pragma once

#include "base/buffer.h"
#include "runtime/hotspot/jvm.h"

struct java_line {
    uint32_t bci, line;
};

struct java_method {
    uint64_t serial;
    struct sighting sighting;
    uint64_t tried_round;
    int64_t used_ns;    /* the time of the sample for which it was last checked */
    int64_t trusted_ns; /* it names no earlier sample */
    uint64_t loader_addr;
    uint64_t code_addr, code_size; /* of its bytecodes; a native method has none */
    struct buffer function, path;  /* "shop.Cart.total", and "shop/Cart.java" or nothing */
    VEC(struct java_line) lines;
};

void java_methods_free(struct jvm *jvm);
void java_methods_free_retired(struct jvm *jvm);

/* Notes whether a collection has begun. The more often that is done, the fewer names are in doubt.
 */
void java_methods_count_collections(struct jvm *jvm);
/* NULL with the JVM's `fault` set if it is not known what lay there. */
const struct java_method *java_methods_find(struct jvm *jvm, uint64_t addr);
/* As Java's own traces have it; 0 if unknown. */
uint32_t java_method_line(const struct java_method *method, uint32_t bci);
