/* The files of view/page, which view.mk builds into the program. */
#pragma once

/* The page with its styles and scripts, and PAGE_DATA_MARK where the profile belongs. */
extern const char page_template[];
#define PAGE_DATA_MARK "@PROFILE@"

/* The server's own page, of view/history. */
extern const char history_page[];

extern const char svg_style[], svg_script[];
