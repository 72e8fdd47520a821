#!/usr/bin/env bats
# The options, the help, the manual, the completions and the guides agree, and install cleanly.

load common

setup_file() {
    export ROOT="$BATS_FILE_TMPDIR/a root" SHARE="$BATS_FILE_TMPDIR/a root/opt/hw/share"
    in_repo install DESTDIR="$ROOT" PREFIX=/opt/hw
    COMMANDS=$(sed -n 's/^SUBCOMMAND(\(.*\))$/\1/p' "$REPO/src/cli/subcommands.def")
    export COMMANDS
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

in_repo() {
    MAKEFLAGS='' make -s -C "$REPO" -o build/hotwalk "$@" >/dev/null
}

options_of() {
    "$HOTWALK" "$1" --help | sed -En 's/^  (-., |    )(--[a-z-]+).*/\2/p' | sort
}

# complete_words WORD...: what bash offers for the last word after `hotwalk`.
complete_words() {
    bash -c '. "$0"; COMP_WORDS=(hotwalk "$@") COMP_CWORD=$#; _hotwalk; printf "%s\n" "${COMPREPLY[@]}"' \
        "$SHARE/bash-completion/completions/hotwalk" "$@"
}

@test "the manual has each command's options, no others, and no fault of roff" {
    groff -man -ww -Tascii -P-cbou -rLL=200n "$SHARE/man/man1/hotwalk.1" >manual 2>warnings
    [[ ! -s warnings ]] || fail "$(cat warnings)"
    grep -qF "$("$HOTWALK" --version)" manual
    for command in $COMMANDS; do
        sed -n "/^HOTWALK ${command^^}$/,/^   Examples$/p" manual >section
        grep -q Examples section
        sed -En 's/^ {7}(-., )?(--[a-z-]+).*/\2/p' section | sort | diff <(options_of "$command") -
    done
}

@test "every option in the help is known to the parser, and listed once" {
    for command in $COMMANDS; do
        [[ -z $(options_of "$command" | uniq -d) ]]
        # The parser stops at --help, so it has then accepted all the flags before it.
        mapfile -t flags < <(awk -F '\t' -v name="$command" '$1 == "option" && $2 == name && $5 == "" {
            print "--" $3 }' "$REPO/build/share/help.tsv")
        "$HOTWALK" "$command" "${flags[@]}" --help | grep -q '^Examples:'
    done
}

@test "the help fits 80 columns, and the manual has a wrapped line whole" {
    for command in '' $COMMANDS; do
        "$HOTWALK" ${command:+"$command"} --help | awk 'length > 80' >wide
        [[ ! -s wide ]] || fail "$(cat wide)"
    done
    grep -q 'folded, pprof, top, .* blackfire or vprof$' "$SHARE/man/man1/hotwalk.1"
}

@test "the examples in the help and in the guides use options that exist" {
    for command in $COMMANDS; do
        "$HOTWALK" "$command" --help | grep -q "^  .*hotwalk $command"
        { "$HOTWALK" "$command" --help && find "$SHARE/doc" -name '*.md' -exec cat {} +; } |
            grep -oE "hotwalk $command [^\`|#'\"]*" | sed -E 's/ -- .*//; s/   .*//' |
            grep -oE ' --[a-z][a-z-]*' | tr -d ' ' | sort -u >used
        { options_of "$command" && echo --help; } | sort | comm -13 - used >unknown
        [[ ! -s unknown ]] || fail "hotwalk $command has no $(cat unknown)"
    done
}

@test "bash completes commands, options and values" {
    [[ $(complete_words rec) == record ]]
    [[ $(complete_words record --mode cpu,w) == cpu,wall ]]
    [[ $(complete_words report --frames = py) == python ]]
    [[ $(complete_words diff --inconclusive f) == fail ]]
    for command in $COMMANDS; do
        complete_words "$command" -- | grep -vx -e --help | sort | diff <(options_of "$command") -
    done
}

@test "every format that is offered can be written" {
    echo 'shop;main;work 3' >in.folded
    complete_words report -f '' >formats
    [[ $(wc -l <formats) -ge 12 ]]
    while read -r format; do
        "$HOTWALK" report in.folded -f "$format" -o out 2>errors || grep -q timeline errors
    done <formats
}

@test "uninstall removes all that install put there, and nothing else" {
    cp -a "$ROOT" copy
    copy/opt/hw/bin/hotwalk --version
    touch copy/opt/hw/bin/neighbour
    in_repo uninstall DESTDIR="$PWD/copy" PREFIX=/opt/hw
    [[ $(find copy -type f -o -name '*hotwalk*') == copy/opt/hw/bin/neighbour ]]
}
