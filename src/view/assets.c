/* Has the assembler include the files, each with a NUL after it. */
#include "view/assets.h"

#include "base/embed.h"

EMBED(page_template, "build/generated/page.html");
EMBED(history_page, "build/generated/history.html");
EMBED(svg_style, "src/view/svg/svg.css");
EMBED(svg_script, "src/view/svg/svg.js");
