#!/usr/bin/env bats
# PHP frames, from Debian's PHP. tests/runtimes has the other versions.
# shellcheck disable=SC2016,SC2154 # PHP has its own variables; park sets $parked

load common
load python
load walked

PHP=$(realpath /usr/bin/php)
FPM=/usr/sbin/php-fpm${PHP##*php}

# bats test_tags=both_builds
@test "stacks and lines equal PHP's own backtraces" {
    check_php_scenes "$PHP"
}

@test "so they do in the code of both JITs, whose stacks are whole" {
    check_php_jit "$PHP" -d zend_extension=opcache
}

@test "the running line is that of the VM's register, and not the last one saved" {
    cat >lines.php <<'END'
<?php function work() {
    for ($sum = 0, $rounds = 0; $rounds < 3000000; $rounds++) {
        $sum = ($sum + 1 + $rounds + $rounds + $rounds + $rounds + $rounds + $rounds + $rounds + $rounds) & 255;
    }
} work();
END
    record -- "$PHP" -n lines.php
    show lines.folded --frames php --lines
    assert_share lines.folded ';work \(lines.php:3\)$' 0.3 ';work '
}

@test "a generator or a fiber that is between its callers does not pass for a whole stack" {
    cat >switches.php <<'END'
<?php function once() { yield 1; }
function pause() { for (;;) Fiber::suspend(); }
$fiber = new Fiber("pause");
for ($fiber->start(), $round = 0; $round < 1000000; $round++, $fiber->resume())
    foreach (once() as $value);
exit;
END
    record -F 9999 -- "$PHP" -n switches.php
    show php.folded --frames php
    assert_share php.folded '^[^;]*;(\[truncated\]|\{main\} [^;]*);' 1 ';(once|pause) '
}

park_php() {
    printf '%s\n' '<?php function descend($depth) {' \
        '    if ($depth) descend($depth - 1);' \
        '    else { touch("parked"); sleep(60); } }' \
        "descend($1);" >parks.php
    park "$PHP" -n parks.php
}

@test "a running process that waits 10,000 calls deep has every frame" {
    park_php 10000
    record --mode wall -p "$parked" -d 0.2
    show php.folded --frames php --lines
    [[ $(sed 's/ [0-9]*$//' php.folded | tr ';' '\n' | uniq -c | xargs) == \
        "1 ${PHP##*/} 1 {main} (parks.php:4) 10000 descend (parks.php:2) 1 descend (parks.php:3) 1 sleep" ]] ||
        fail "$(cut -c 1-300 php.folded)"
}

@test "a list of frames that was made to go round gives no frame, and is counted" {
    park_php 3
    "$DEBIAN" -E - "$parked" "$(nm -D "$PHP" | awk '$3 == "executor_globals" { print $1 }')" <<'END'
import os, sys
base = int(open(f"/proc/{sys.argv[1]}/maps").read().split("-")[0], 16)
memory = os.open(f"/proc/{sys.argv[1]}/mem", os.O_RDWR)
frame = os.pread(memory, 8, base + int(sys.argv[2], 16) + 488)
os.pwrite(memory, frame, int.from_bytes(frame, "little") + 48)
END
    record --mode wall -p "$parked" -d 0.2 --stats stats.json
    assert_share all.folded '^[^;]*;\[truncated\];[^(]*nanosleep' 1 nanosleep
    jq -e '.truncated_by_reason.php_frames > 0' stats.json
}

@test "memory and network samples have PHP frames" {
    cat >moves.php <<'END'
<?php function grow() { return str_repeat("x", 20 << 20); }
function talk($pair) { fwrite($pair[0], str_repeat("y", 5000)); }
grow();
talk(stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0));
END
    record --mode memory -- "$PHP" -n moves.php
    assert_that "$(total all.folded ';grow \(moves.php\);str_repeat') > 10 * 2 ^ 20"
    record --mode network -- "$PHP" -n moves.php
    assert_that "$(total all.folded ';talk \(moves.php\);fwrite') == 5000"
}

# Without opcache, each request compiles its functions at the addresses of the last one's.
@test "no function has another's name after 10,000 requests to php-fpm" {
    local page pages=()
    for page in {10..59}; do
        echo "<?php class C$page { static function m$page() { for (\$i = 0; \$i < 5000; \$i++); } }
            function f$page() { C$page::m$page(); } f$page(); echo 'served';" >"p$page.php"
        pages+=("$PWD/p$page.php")
    done
    printf '%s\n' '[global]' "error_log = $PWD/log" '[www]' "listen = $PWD/socket" 'pm = static' \
        'pm.max_children = 2' 'pm.max_requests = 2000' >fpm.conf
    record -- bash -c '"$1" -n -R -F -y fpm.conf &
        trap "kill $!; wait" EXIT
        for ((tries = 0; tries < 3000; tries++)); do [[ -S socket ]] || sleep 0.01; done
        "${@:2}"' bash "$FPM" "$DEBIAN" "$WORKLOADS/php/fastcgi_client.py" socket 10000 "${pages[@]}"
    show php.folded --frames php
    grep -v '\[truncated\]' php.folded | grep -F '.php)' |
        grep -Ev '^[^;]*;\{main\} \(p(..).php\)(;f\1 \(p\1.php\)(;C\1::m\1 \(p\1.php\))?)? [0-9]+$' >wrong || true
    [[ ! -s wrong ]] || fail "$(head wrong)"
    assert_that "$(total php.folded '::m') >= 50"
    assert_share all.folded '^[^;]*;_start;' 0.97 '\.php\)'
}

@test "an unknown version, and a known one with other structures, get one notice" {
    local work=(./php -n -r 'for ($i = 0; $i < 1e7; $i++);')
    LC_ALL=C sed 's|X-Powered-By: PHP/8|X-Powered-By: PHP/9|' "$PHP" >php
    chmod +x php
    assert_one_notice 'PHP 9\..*this version is not supported; .* 8\.0 to 8\.5' "${work[@]}"
    LC_ALL=C sed 's|X-Powered-By: PHP/8\..|X-Powered-By: PHP/8.5|' "$PHP" >php
    assert_one_notice 'PHP 8\.5\..*other structures' "${work[@]}"
}
