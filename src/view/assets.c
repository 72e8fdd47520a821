/* Has the assembler include the files, each with a NUL after it. */
#include "view/assets.h"

#define EMBED(symbol, path)                                                   \
    __asm__(".pushsection .rodata\n"                                          \
            ".globl " #symbol "\n"                                            \
            ".type " #symbol ", %object\n" #symbol ": .incbin \"" path "\"\n" \
            ".byte 0\n"                                                       \
            ".popsection")

EMBED(page_template, "build/generated/page.html");
EMBED(svg_style, "src/view/svg/svg.css");
EMBED(svg_script, "src/view/svg/svg.js");
