# Shared by the tests of labels that come from the target.
# shellcheck shell=bash

# with_labels [METRIC]: profile.pb.gz as pprof reads it, in lines of |KEY=VALUE|...|;ROOT;...;LEAF COUNT.
with_labels() {
    go tool pprof -traces -sample_index="${1:-samples}" -unit=minimum profile.pb.gz 2>/dev/null | awk '
        function flush() { if (stack) print labels ";" stack, count; labels = "|"; stack = "" }
        /^-+\+-+$/ { flush(); started = 1; next }
        !started { next }
        !stack && match($0, /^ *[^ ]+:  /) {
            key = substr($0, 1, RLENGTH - 3)
            sub(/^ */, "", key)
            labels = labels key "=" substr($0, RLENGTH + 1) "|"
            next
        }
        !stack { count = $1; sub(/^ *[^ ]+ +/, ""); stack = $0; next }
        { sub(/^ +/, ""); stack = $0 ";" stack }'
}

# assert_own_labels FILE KEY PREFIX MIN: each sample in job_N has KEY=PREFIXN, and MIN jobs have one.
assert_own_labels() {
    awk -v label="|$2=$3" -v min="$4" 'match($0, /job_[0-9]+/) {
            number = substr($0, RSTART + 4, RLENGTH - 4)
            jobs += !seen[number]++
            if (!index($0, label number "|")) { print "wrong label: " $0; wrong++ }
        }
        END { if (jobs < min) print "only " jobs " jobs were sampled"; exit wrong || jobs < min }' "$1"
}

# values_of FILE KEY PATTERN: the distinct values on the samples that match, with - for none.
values_of() {
    grep -E "$3" "$1" | sed -E "s/.*\|$2=([^|]*)\|.*/\1/; t; s/.*/-/" | sort -u | paste -sd ' '
}
