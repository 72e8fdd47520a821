# Shared by the tests of Java, here and in tests/runtimes. It builds on python.bash.
# shellcheck shell=bash disable=SC2016

# Debian's JDK, whatever else is installed. Its compiler serves every version.
JDK=/usr/lib/jvm/default-java

setup_file() {
    export CLASSPATH=$BATS_FILE_TMPDIR/classes
    unset JAVA_TOOL_OPTIONS
    "$JDK/bin/javac" -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -encoding UTF-8 -source 11 \
        -target 11 -Xlint:-options -d "$CLASSPATH" "$WORKLOADS"/java/{Scenes,Churn,Shop}.java
    # Frames are read from a JVM's memory. Preloaded, this keeps that until hotwalk has come to them.
    export CATCH_UP=$BATS_FILE_TMPDIR/catch_up.so
    compile "$CATCH_UP" catch_up.c -shared -fPIC
}

# park_scenes COMMAND...: the options only make it certain what is compiled, and the traces whole.
park_scenes() {
    background "$@" -Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+ShowHiddenFrames \
        -XX:MaxJavaStackTraceDepth=0 -XX:CompileCommand=quiet \
        -XX:CompileCommand=dontinline,Scenes::witness Scenes
    parked=$!
    wait_until test -e parked
}

# check_java_scenes COMMAND...
check_java_scenes() {
    park_scenes "$@"
    record --mode wall -p "$parked" -d 0.2
    show exact.folded --frames java --lines
    grep -F Scenes.witness exact.folded | sed 's/^[^;]*;//; s/ [0-9]*$//' | LC_ALL=C sort >seen
    LC_ALL=C sort expected | diff - seen | cut -c 1-2000 >difference
    [[ $(wc -l <expected) -eq 12 && ! -s difference ]] || fail "$(<difference)"
    assert_share all.folded '^java;([^[]|\[libc).*;call_stub;java.lang.Thread.run .*;Unsafe_Park;' 1 Scenes.witness
    assert_share all.folded 'InstanceKlass::initialize.*;call_stub;Scenes.Initialised.<clinit>' 1 '<clinit>'
    # These were inlined.
    show outer.folded --frames java --no-inline
    assert_that "$(total outer.folded 'Scenes.interpreted') > 0"
    assert_that "$(total outer.folded 'Scenes.(optimised|measure|manyArguments)') == 0"
    stop_background
    rm parked
}

# check_java_running JAVA [OPTION...]: samples fall into prologues, epilogues and the interpreter.
check_java_running() {
    record -F "${FREQUENCY:-2999}" -- env LD_PRELOAD="$CATCH_UP" "$@" shop.Shop compute "${ROUNDS:-300}"
    show java.folded --frames java
    assert_share all.folded '^java;([^[]|\[libc)' 0.95 Shop.price
    local main='^java;shop.Shop.main \(Shop.java\);shop.Shop.total \(Shop.java\);'
    local lambda='shop.Shop\$\$Lambda.getAsInt;shop.Shop.lambda\$main\$[0-9] \(Shop.java\)'
    assert_share java.folded "$main$lambda(;shop.Shop.price \\(Shop.java\\))+\$" 0.95 Shop.price
    assert_that "$(total java.folded Shop.price) >= 100"
}

# check_java_churn JAVA [OPTION...]: every name agrees with that of the thread.
check_java_churn() {
    record -F 2999 -- env LD_PRELOAD="$CATCH_UP" "$@" -XX:ReservedCodeCacheSize=3m -Xmx16m -Xbatch Churn "${JOBS:-60}"
    show java.folded --frames java --by-thread
    grep 'Churn.Job' java.folded | sed -E ':again
        s/(;job([0-9]+);.*)(Job|inner|outer)\2/\1\3/
        t again' | grep -E '(Job|inner|outer)[0-9]' >wrong || true
    [[ ! -s wrong ]] || fail "$(head wrong)"
    assert_that "$(total java.folded 'Job[0-9]+.applyAsInt') >= 50"
}
