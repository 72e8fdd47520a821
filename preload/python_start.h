/* Tells a library when the program's Python interpreter starts. */
#pragma once

/*
 * Call it from a constructor, once in each library. `started` is called with the GIL held, when the
 * allocators are chosen and `sys` exists, and before `site` or any of the program's code runs. That
 * happens again for a subinterpreter. It never happens where libpython comes later, by dlopen.
 */
void python_on_start(void (*started)(void));
