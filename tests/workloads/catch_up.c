/* Linked or preloaded into a recorded program, keeps it alive until hotwalk has caught up with it.
 */
#include "catch_up.h"

__attribute__((destructor)) static void catch_up(void)
{
    bookmark_await(bookmark_set());
}
