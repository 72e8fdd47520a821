/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The constants of x86-64, for BPF and user space alike. Every architecture defines these names. */
#pragma once

#define ARCH_NAME "x86-64"
#define ARCH_DEBIAN_NAME "amd64"
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_RELATIVE_RELOCATION R_X86_64_RELATIVE
#define ARCH_TLS_OFFSET_RELOCATION R_X86_64_TPOFF64
#define ARCH_TLS_MODULE_RELOCATION R_X86_64_DTPMOD64
#define ARCH_TLS_DESCRIPTOR_RELOCATION R_X86_64_TLSDESC
/* From the thread pointer to the main program's thread-local data, given its segment. */
#define ARCH_MAIN_TLS_OFFSET(vaddr, size, alignment) \
    (-((size) + (-((vaddr) + (size)) & ((alignment)-1))))
/* A runtime's own header for this architecture, beside the file that includes it. */
#define ARCH_HEADER "x86_64.h"

/* Whether a call leaves its return address in a register. Here it pushes it. */
#define ARCH_HAS_LINK_REGISTER 0
/* Those of an unwind entry's instructions that say whether the return address is signed. */
#define ARCH_IS_SIGNING_CFA_OPCODE(opcode) 0

/* Numbered as in DWARF. Shared code names only SP, IP, the count and the roles. */
enum user_register {
    REGISTER_AX,
    REGISTER_DX,
    REGISTER_CX,
    REGISTER_BX,
    REGISTER_SI,
    REGISTER_DI,
    REGISTER_BP,
    REGISTER_SP,
    REGISTER_R8,
    REGISTER_R9,
    REGISTER_R10,
    REGISTER_R11,
    REGISTER_R12,
    REGISTER_R13,
    REGISTER_R14,
    REGISTER_R15,
    REGISTER_IP,
    REGISTER_COUNT,

    REGISTER_FP = REGISTER_BP,
    REGISTER_RETURN_ADDRESS = REGISTER_IP, /* its column in an unwind entry */
    REGISTER_RESULT = REGISTER_AX,         /* of a system call */
    REGISTER_EXCEPTION = REGISTER_AX,      /* these two carry an exception to its handler */
    REGISTER_EXCEPTION_TYPE = REGISTER_DX,
};

#define REGISTER_BIT(number) (1ULL << (number))

/* Those that a call preserves, as a list and as a mask, and those that it may change. */
#define CALLEE_SAVED_LIST \
    REGISTER_BX, REGISTER_BP, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15
#define CALLEE_SAVED_REGISTERS                                                            \
    (REGISTER_BIT(REGISTER_BX) | REGISTER_BIT(REGISTER_BP) | REGISTER_BIT(REGISTER_R12) | \
     REGISTER_BIT(REGISTER_R13) | REGISTER_BIT(REGISTER_R14) | REGISTER_BIT(REGISTER_R15))
#define SCRATCH_REGISTERS \
    ((REGISTER_BIT(REGISTER_IP) - 1) & ~(CALLEE_SAVED_REGISTERS | REGISTER_BIT(REGISTER_SP)))

enum {
    CALLEE_SAVED_COUNT = 6,
    CALL_PUSH_SIZE = 8,     /* of the return address that a call pushes */
    CALL_ALIGNMENT = 16,    /* of the stack pointer, before a call that a compiler makes */
    RED_ZONE_SIZE = 128,    /* a function may use this much below the stack pointer */
    SIGNAL_SP_OFFSET = 160, /* of the interrupted stack pointer, from that at a handler's return */
    STACK_MOVE_SIZE = 3,    /* of a move from a register to the stack pointer */
    USER_ADDRESS_BITS = 47,
};

/* No return address is signed. */
static inline unsigned long long strip_return_address(unsigned long long addr)
{
    return addr;
}
