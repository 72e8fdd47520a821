/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The constants of arm64, for BPF and user space alike. Every architecture defines these names. */
#pragma once

#define ARCH_NAME "arm64"
#define ARCH_DEBIAN_NAME "arm64"
#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_RELATIVE_RELOCATION R_AARCH64_RELATIVE
#define ARCH_TLS_OFFSET_RELOCATION R_AARCH64_TLS_TPREL
#define ARCH_TLS_MODULE_RELOCATION R_AARCH64_TLS_DTPMOD
#define ARCH_TLS_DESCRIPTOR_RELOCATION R_AARCH64_TLSDESC
/* From the thread pointer to the main program's thread-local data, given its segment. */
#define ARCH_MAIN_TLS_OFFSET(vaddr, size, alignment) (16 + (((vaddr)-16) & ((alignment)-1)))
/* A runtime's own header for this architecture, beside the file that includes it. */
#define ARCH_HEADER "arm64.h"

/* A call leaves its return address in REGISTER_RETURN_ADDRESS, and pushes nothing. */
#define ARCH_HAS_LINK_REGISTER 1
/* DW_CFA_AARCH64_negate_ra_state and its twin, which say whether the return address is signed. */
#define ARCH_IS_SIGNING_CFA_OPCODE(opcode) ((opcode) == 0x2d || (opcode) == 0x2c)

/* Numbered as in DWARF. Shared code names only SP, IP, the count and the roles. */
enum user_register {
    REGISTER_X0,
    REGISTER_X16 = 16, /* these two are a linker's to use, between a call and its function */
    REGISTER_X17,
    REGISTER_FP = 29,
    REGISTER_LR,
    REGISTER_SP,
    REGISTER_IP,
    REGISTER_COUNT,

    REGISTER_RETURN_ADDRESS = REGISTER_LR, /* its column in an unwind entry */
    REGISTER_RESULT = REGISTER_X0,         /* of a system call */
    REGISTER_EXCEPTION = REGISTER_X0,      /* these two carry an exception to its handler */
    REGISTER_EXCEPTION_TYPE = REGISTER_X0 + 1,
};

#define REGISTER_BIT(number) (1ULL << (number))

/* Those that a call preserves, as a list and as a mask, and those that it may change. */
#define CALLEE_SAVED_LIST 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, REGISTER_FP
#define CALLEE_SAVED_REGISTERS (REGISTER_BIT(REGISTER_LR) - REGISTER_BIT(19))
#define SCRATCH_REGISTERS ((REGISTER_BIT(19) - 1) | REGISTER_BIT(REGISTER_LR))

enum {
    CALLEE_SAVED_COUNT = 11,
    CALL_PUSH_SIZE = 0,
    CALL_ALIGNMENT = 16,    /* of the stack pointer, always */
    RED_ZONE_SIZE = 16,     /* C has none, but some runtimes save a register just below */
    SIGNAL_SP_OFFSET = 560, /* of the interrupted stack pointer, from that at a handler's return */
    STACK_MOVE_SIZE = 4,    /* of a move from a register to the stack pointer */
    USER_ADDRESS_BITS = 48, /* a program gets more only by asking for such an address */
};

/* Pointer authentication keeps a signature in the bits that an address does not use. */
static inline unsigned long long strip_return_address(unsigned long long addr)
{
#ifdef __aarch64__
    /* xpaclri knows how many those are, and is a no-op where nothing can be signed. */
    register unsigned long long link __asm__("x30") = addr;
    __asm__("hint #7" : "+r"(link));
    return link;
#else
    return addr & ((1ULL << USER_ADDRESS_BITS) - 1);
#endif
}
