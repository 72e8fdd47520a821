#!/usr/bin/env bats
# On a kernel that cannot record, hotwalk says so, and still reads profiles.

load guest

@test "record names the kernel that it needs, and leaves the output alone" {
    echo earlier >out
    refuses 125 'needs Linux 5.15 or later, and this is 5\.10' record -o out -f folded -- touch ran
    [[ $(cat out) == earlier && ! -e ran ]]
}

@test "doctor says the same" {
    refuses 2 'needs Linux 5.15 or later' "$HOTWALK" doctor
}

@test "report works" {
    echo 'shop;main;work 3' >in.folded
    "$HOTWALK" report in.folded -o out.pb.gz
    "$HOTWALK" report out.pb.gz -f folded | diff in.folded -
}
