/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What user space tells the Ruby walker of an interpreter. */
#pragma once

#include "abi/walked.h"

/* The same in every supported version. */
enum ruby_constant {
    /* The flags with which every object starts. The VM's own objects have a second type. */
    RUBY_TYPE_MASK = 0x1f,
    RUBY_TYPE_CLASS = 0x02,
    RUBY_TYPE_MODULE = 0x03,
    RUBY_TYPE_STRING = 0x05,
    RUBY_TYPE_ARRAY = 0x07,
    RUBY_TYPE_MOVED = 0x1e,
    RUBY_INNER_TYPE_MASK = 0xf01f,
    RUBY_INNER_ENVIRONMENT = 0x001a, /* imemo_env */
    RUBY_INNER_SPECIALS = 0x201a,    /* imemo_svar */
    RUBY_INNER_METHOD = 0x601a,      /* imemo_ment */
    RUBY_INNER_CODE = 0x701a,        /* imemo_iseq */
    RUBY_STRING_IS_OUTSIDE = 0x2000,
    RUBY_ARRAY_IS_INSIDE = 0x2000,

    /* The flags of a frame, which lie in its environment. */
    RUBY_FRAME_KIND_MASK = 0x7fff0001,
    RUBY_FRAME_METHOD = 0x11110001,
    RUBY_FRAME_TOP = 0x44440001,
    RUBY_FRAME_C_METHOD = 0x55550001,
    RUBY_FRAME_C_BLOCK = 0x66660001,
    RUBY_FRAME_EVAL = 0x77770001,
    RUBY_FRAME_RESCUE = 0x78880001, /* or `ensure` */
    RUBY_FRAME_DUMMY = 0x79990001,
    RUBY_FRAME_IS_LOCAL = 0x2,  /* no block, so it has no outer environment */
    RUBY_FRAME_FINISHES = 0x20, /* a vm_exec began with this frame */
    RUBY_FRAME_HAS_KEYWORDS = 0x400,
    RUBY_NEW_C_METHOD_FRAME = RUBY_FRAME_C_METHOD | RUBY_FRAME_IS_LOCAL | 0x80,

    RUBY_DEFINITION_TYPE_MASK = 0xf,
    RUBY_DEFINITION_IN_C = 1,
    RUBY_SHAPE_OF_VARIABLE = 1,

    /* An ID above those of operators is a serial number and four bits. Names lie in chunks. */
    RUBY_OPERATOR_ID_LIMIT = 0x400,
    RUBY_ID_SERIAL_SHIFT = 4,
    RUBY_NAMES_PER_CHUNK = 512,

    /* Offsets and sizes. */
    RUBY_OBJECT_SIZE = 40, /* the least */
    RUBY_MOVED_TO = 16,
    RUBY_STRING_POINTER = 24,
    RUBY_ARRAY_INSIDE = 16,
    RUBY_ARRAY_POINTER = 32,
    RUBY_ENVIRONMENT_POINTER = 16,
    RUBY_SPECIALS_METHOD = 8,
    RUBY_METHOD_DEFINITION = 16,
    RUBY_METHOD_OWNER = 32,
    RUBY_DEFINITION_FUNCTION = 8,
    RUBY_DEFINITION_ID = 32,
    RUBY_DEFINITION_SERIAL = 40,
    RUBY_CODE_BODY = 16,
    RUBY_BODY_SIZE = 4,
    RUBY_BODY_INSTRUCTIONS = 8,
    RUBY_BODY_PATHS = 64,
    RUBY_BODY_LABEL = 80,
    RUBY_BODY_FIRST_LINE = 88,
    RUBY_LINES_COUNT = 16, /* these two count from the layout's body_lines */
    RUBY_LINES_INDEX = 24,
    RUBY_LINE_ENTRY_SIZE = 12,
    RUBY_THREAD_VM = 32,
    RUBY_SYMBOLS_NAMES = 16,

    RUBY_MAX_TLS_WORDS = 256,
};

/* Where a class keeps its name, and a singleton class its object. */
enum ruby_class_form {
    RUBY_CLASS_IN_TABLE, /* as hidden variables, in a hash table */
    RUBY_CLASS_IN_SHAPE, /* likewise, in an array whose order the class's shape gives */
    RUBY_CLASS_IN_FIELDS,
};

/* What differs by version or by build. */
struct ruby_layout {
    __u64 symbols_vaddr;     /* ruby_global_symbols */
    __u64 plain_class_vaddr; /* of a pointer to a class whose first variable is its name */
    __u64 tls_addr, tls_block_offset;
    __u16 tls_model, tls_is_musl, tls_words;
    __u16 frame_size, thread_context, string_inside;
    __u16 body_lines, first_line_shift;
    __u16 class_form, class_name, class_attached, singleton_flag, vm_shapes;
    __u16 hides_rescue; /* its backtraces show a `rescue` as a part of its method */
};

_Static_assert(sizeof(struct ruby_layout) <= WALKED_LAYOUT_WORDS * sizeof(__u64), "it fits");
