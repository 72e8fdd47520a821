/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What user space tells the Perl walker of an interpreter. */
#pragma once

#include "abi/walked.h"

/* The same in every supported version, as src/runtime/perl/generate/probe.c asserts. */
enum perl_constant {
    PERL_CONTEXT_TYPE_MASK = 0xf,
    PERL_CONTEXT_SORT_BLOCK = 0,
    PERL_CONTEXT_SUB = 9,
    PERL_CONTEXT_FORMAT = 10,
    PERL_CONTEXT_EVAL = 11,
    PERL_CONTEXT_DEFER = 13,
    PERL_CONTEXT_IS_EVAL_BLOCK = 0x40,
    PERL_CONTEXT_IS_UNSEEN = 0x80, /* `caller` skips it: a `try`, or a pattern's code block */
    PERL_MAIN_STACK = 1,
    PERL_TYPE_MASK = 0xff,
    PERL_TYPE_GLOB = 9,
    PERL_TYPE_HASH = 12,
    PERL_TYPE_CODE = 13,
    PERL_TYPE_FORMAT = 14,
    PERL_HASH_HAS_NAME_PART = 0x02000000,
    PERL_CODE_IS_NAMED = 0x8000, /* it has a name in place of a glob */
    PERL_CODE_IS_LEXICAL = 0x10000,

    /* Offsets. */
    PERL_VALUE_BODY = 0,
    PERL_VALUE_FLAGS = 12,
    PERL_VALUE_DATA = 16,
    PERL_KEY_TEXT = 8,
    PERL_HASH_LAST_BUCKET = 24,
    PERL_NAME_PART_COUNT = 28,
    PERL_GLOB_NAME = 32,
    PERL_GLOB_PACKAGE = 40,
    PERL_CODE_PACKAGE = 32,
    PERL_CODE_GLOB = 56,
    PERL_CODE_PATH = 64,
    PERL_CODE_FLAGS = 92,
    PERL_STATEMENT_LINE = 36,
    PERL_STATEMENT_PATH = 48,
    PERL_STACK_CONTEXTS = 8,
    PERL_STACK_PREVIOUS = 16,
    PERL_STACK_TOP = 32,
    PERL_STACK_TYPE = 44,

    PERL_MAX_CONTEXT_SIZE = 112,
};

/* The offsets that differ by version. */
struct perl_layout {
    /* With threads, of PL_curinterp and PL_thr_key. Without, of PL_curcop and PL_curstackinfo. */
    __u64 interpreter_vaddr, thread_key_vaddr, statement_vaddr, stack_vaddr;
    __u16 interpreter_statement, interpreter_stack;
    __u16 context_size, context_statement, context_return_op, context_code, context_depth;
    __u16 context_required_name;
    __u16 hash_name_part; /* within the body; 0 where it follows the buckets */
};

_Static_assert(sizeof(struct perl_layout) <= WALKED_LAYOUT_WORDS * sizeof(__u64), "it fits");
