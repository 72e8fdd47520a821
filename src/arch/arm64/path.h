/*
 * Runs code on symbols in place of numbers: each register holds a number, "what register R held at
 * first, plus N", the word at such an address, or something unknown.
 */
#pragma once

#include "arch/arm64/decode.h"
#include "unwind/rule.h"

enum {
    MAX_STORES = 24,
};

struct value {
    enum __attribute__((packed)) {
        VALUE_UNKNOWN,
        VALUE_NUMBER, /* offset */
        VALUE_SUM,    /* base + offset */
        VALUE_LOADED, /* the word at base + offset */
    } kind;
    uint8_t base;
    int32_t offset;
};

struct path {
    uint64_t addr;
    struct value registers[A64_NO_REGISTER + 1];
    struct store {
        struct value addr, value;
    } stores[MAX_STORES];
    size_t store_count;
    bool has_called;
};

/* After a call, the link register no longer says where the function returns to. */
struct path path_begin(uint64_t addr, bool after_call);
/* Moves on to the next instruction, also after a jump. */
void path_execute(struct path *path, const struct a64_instruction *instruction);

/* The rule at the path's start, if the function now returns through that register. */
bool path_rule_at_start(const struct path *path, unsigned link, struct rule *rule);
/* The same for a path that has just loaded a frame record, taking the frame to end with that. */
bool path_rule_by_record(const struct path *path, struct rule *rule);
/* The rule at the path's end, if it started where its function does. */
bool path_rule_at_end(const struct path *path, struct rule *rule);
