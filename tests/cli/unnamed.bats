#!/usr/bin/env bats
# --stats counts the samples in which a runtime's frame has no name.

load common

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

@test "generated code that nothing lists is counted, in any mode, and native code is not" {
    cat >generates.c <<'END'
#include <string.h>
#include <sys/mman.h>
#include <time.h>
int main(void)
{
    /* mov byte [rdi], 1; mov ecx, 1 << 20; dec ecx; jnz -4; ret */
    const char code[] = "\xc6\x07\x01\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\xc3";
    char *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    char *data = mmap(0, 200 << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    memcpy(page, code, sizeof(code));
    for (int i = 0; i < 200 || clock() < CLOCKS_PER_SEC / 10; i++)
        ((void (*)(char *))page)(data + (i % 200 << 12));
}
END
    gcc -s -o generates generates.c
    "$HOTWALK" record -o out.folded --stats stats.json -- ./generates
    local shown
    shown=$(total out.folded '\[jit\]')
    assert_that "$shown > 0"
    [[ $(jq -c '[.unnamed, .unnamed_by_reason.unlisted_code]' stats.json) == "[$shown,$shown]" ]] ||
        fail "$shown samples: $(<stats.json)"
    # Here a stack's value is no count of samples.
    "$HOTWALK" record --mode memory -o out.folded --stats stats.json -- ./generates
    jq -e '.unnamed > 1 and .unnamed < .kept' stats.json
}
