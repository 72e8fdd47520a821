#!/usr/bin/env bats
# This guest's verifier is as strict about unwritten stack as the older ones are.

load guest

@test "the verifier refuses the programs of release 0.1.0, for the padding that they pass" {
    HOTWALK_BPF_LOG=1 run -125 "$REPO/build/kernels/hotwalk-0.1.0" record -o out.folded -- true
    [[ $output == *'invalid indirect read from stack'* ]] || fail "${output: -600}"
}

@test "it loads those of every mode" {
    run -0 "$HOTWALK" doctor
    [[ $(grep -c '^ok .* mode  *works' <<<"$output") -eq 4 ]] || fail "$output"
}
