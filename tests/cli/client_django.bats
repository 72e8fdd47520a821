#!/usr/bin/env bats
# One recording of Django under gunicorn, held against PostgreSQL's own statistics.

load common
load recording
load clients

TOOLS=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

as_nobody() {
    setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

sql() {
    "$TOOLS/psql" -h "$DATABASE" -U postgres -Atqc "$1"
}

start_database() {
    DATABASE=$(mktemp -d /tmp/hotwalk-test.XXXXXX)
    export DATABASE
    chown 65534 "$DATABASE"
    (cd / && as_nobody "$TOOLS/initdb" --no-sync --no-locale -E UTF8 -A trust -U postgres "$DATABASE/data" >/dev/null)
    as_nobody "$TOOLS/pg_ctl" -s -w -t 100 -D "$DATABASE/data" -l "$DATABASE/log" start \
        -o "-k $DATABASE -h '' -F -c shared_preload_libraries=pg_stat_statements" 3>&- 2>/dev/null
    /usr/bin/python3 -m django_shop
    sql 'CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset()' >/dev/null
}

teardown() {
    # shellcheck disable=SC2154
    [[ -z ${recorder:-} ]] || stop_recording 2>/dev/null || true
    [[ -n ${DATABASE:-} ]] || return 0
    as_nobody "$TOOLS/pg_ctl" -s -m immediate -D "$DATABASE/data" stop 2>/dev/null
    rm -r "$DATABASE"
}

# load_with PATH COUNT
load_with() {
    curl -sf --unix-socket web.sock "http://localhost$1?n=[1-$2]" >/dev/null
}

# queries PATTERN [OPTION...]: how many the profile has whose SQL matches.
queries() {
    folded --metric calls "${@:2}" | total - ";CursorWrapper._execute.sql=$1[^;]*$"
}

@test "one recording names the slow endpoint, its SQL, and as many queries as the database ran" {
    start_database
    start_recording -F 499 --ring-size 64M -o profile.pb.gz --count '^CursorWrapper._execute$' \
        --argument CursorWrapper._execute:sql -- gunicorn -w 2 --threads 2 -b unix:web.sock django_shop 2>log
    wait_until grep -q 'Listening at' log
    load_with /customers/7/ 30 &
    local customers=$!
    load_with /export/ 5 &
    local exports=$!
    load_with /orders/ 20
    wait "$customers"
    wait "$exports"
    stop_recording || true

    assert_equal "$(span_counts)" "GET /customers/<int:number>/=30 GET /export/=5 GET /orders/=20"
    "$HOTWALK" report profile.pb.gz --metric samples --group-by span -f top >table.txt
    [[ $(grep -m 1 'span=GET' table.txt) =~ \ 20\ .*span=GET\ /orders/$ ]] || fail "$(cat table.txt)"
    assert_equal "$(queries '.*shop_')" "$(sql "SELECT sum(calls) FROM pg_stat_statements WHERE query ~ 'shop_'")"
    assert_equal "$(queries 'SELECT.* FROM "shop_customer" WHERE' --where 'span=GET /orders/')" 1000
    assert_equal "$(queries 'SELECT COUNT' --where 'span=GET /export/')" 10
}
