#!/usr/bin/env bats
# This guest's verifier is as strict about unwritten stack as the older ones are.

load guest

@test "the verifier refuses the programs of release 0.1.0, for the padding that they pass" {
    HOTWALK_BPF_LOG=1 run -125 "$REPO/build/kernels/hotwalk-0.1.0" record -o out.folded -- true
    [[ $output == *'invalid indirect read from stack'* ]] || fail "${output: -600}"
}

# Wall mode has its walkers compiled in, and is too large with all of them. features.bats tries each.
@test "it loads the other modes with all walkers, and the hook for spans" {
    run -0 "$HOTWALK" doctor
    for topic in {cpu,memory,network,calls,heap}' mode' spans; do
        grep -q "^ok  *$topic " <<<"$output" || fail "$output"
    done
}
