# Builds with the releases of Go that tests/setup/go installs.
# shellcheck shell=bash

# shellcheck disable=SC2034 # for the files that load this one
OLDEST_GO=1.16 NEWEST_GO=1.27

# run_go VERSION ARGUMENT...: free of the settings that are meant for the Go on PATH.
run_go() {
    local prefix=$REPO/build/go/$1
    GOENV=off GOFLAGS='' GOROOT=$prefix/go GOCACHE=$prefix/cache CGO_ENABLED=${CGO_ENABLED:-0} \
        "$prefix/go/bin/go" "${@:2}"
}

# The same in a test, which needs that release.
go_release() {
    [[ -e $REPO/build/go/$1/installed ]] || skip_outside_ci "needs tests/setup/go"
    run_go "$@"
}
