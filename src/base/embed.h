/* Has the assembler include a file in the program. */
#pragma once

/* Defines `symbol` at the file's bytes, and `symbol_end` at a NUL after them. */
#define EMBED(symbol, path)                                                           \
    __asm__(".pushsection .rodata\n"                                                  \
            ".globl " #symbol ", " #symbol "_end\n"                                   \
            ".type " #symbol ", %object\n" #symbol ": .incbin \"" path "\"\n" #symbol \
            "_end: .byte 0\n"                                                         \
            ".popsection")
