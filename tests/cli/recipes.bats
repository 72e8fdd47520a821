#!/usr/bin/env bats
# The GitHub action and the CI recipes, with their commands run as the services would run them.

load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile old budget.c -DBUFFER_MIB=4
    compile slow budget.c -DBUFFER_MIB=4 -DPARSE_MS=100
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "actionlint accepts the GitHub recipes" {
    [[ -x $REPO/build/actionlint/bin/actionlint ]] || skip_outside_ci "needs tests/setup/actionlint"
    "$REPO/build/actionlint/bin/actionlint" "$REPO"/packaging/ci/github-*.yml

    # It checks an action, and the inputs that it is given, only where that is a local one.
    mkdir -p local/.github/workflows
    cd local
    git init -q
    cp "$REPO/action.yml" .
    sed 's|OWNER/hotwalk@main|./|' "$REPO/packaging/ci/github-compare.yml" >.github/workflows/a.yml
    "$REPO/build/actionlint/bin/actionlint"
    sed -i 's/benchmark:/benchmarks:/' .github/workflows/a.yml
    run -1 "$REPO/build/actionlint/bin/actionlint"
}

# A project whose last commit made it slower, and the variables that the CI services set.
slowed_project() {
    mkdir -p project bin temp
    ln -s "$HOTWALK" bin/hotwalk
    export PATH=$PWD/bin:$PATH RUNNER_TEMP=$PWD/temp TMPDIR=$PWD/temp GITHUB_STEP_SUMMARY=$PWD/summary.md
    cd project || return
    git init -q
    for build in old slow; do
        printf 'all:\n\tcp %s bench\n' "$BATS_FILE_TMPDIR/$build" >Makefile
        git add Makefile
        git -c user.name=test -c user.email=test@example.com commit -qm "$build"
    done
    CI_MERGE_REQUEST_DIFF_BASE_SHA=$(git rev-parse HEAD^)
    GITHUB_SHA=$(git rev-parse HEAD)
    export CI_MERGE_REQUEST_DIFF_BASE_SHA GITHUB_SHA
}

# recipe FILE JOB [EVENT [INPUT=VALUE...]]
recipe() {
    /usr/bin/python3 "$REPO/tests/cli/recipe_script.py" "$REPO/packaging/ci/$1" "${@:2}" >../job.sh
    bash -e ../job.sh
}

@test "the GitHub recipes fail a slower commit, and say why in the summary" {
    need_root
    slowed_project
    git clone -q --depth 1 "file://$PWD" ../shallow
    cd ../shallow
    run -1 recipe github-compare.yml compare pull_request
    cd ../project
    grep -qx verdict=regression ../temp/compare.outputs
    grep -q parse "$(sed -n 's/^reports=//p' ../temp/compare.outputs)/performance.html"
    grep -q '^Regression: .parse. adds' ../summary.md

    rm ../summary.md
    run -0 recipe github-baseline.yml profile pull_request
    git checkout -q HEAD^
    run -0 recipe github-baseline.yml profile push
    git checkout -q -
    run -1 recipe github-baseline.yml profile pull_request
    grep -q '^Regression: .parse. adds' ../summary.md
}

@test "the action's inputs stay data, and an inconclusive verdict is a warning unless it is to fail" {
    need_root
    slowed_project
    export RUNNER_TEMP="$PWD/../it's \$(touch ran)"
    mkdir "$RUNNER_TEMP"
    local input quick=(github-compare.yml compare pull_request 'benchmark=ls bench' 'options=--repeat 2 -F 9')
    run -0 recipe "${quick[@]}"
    [[ $output == *::warning::* ]]
    grep -qx verdict=inconclusive "$RUNNER_TEMP/compare.outputs"
    run -3 recipe "${quick[@]}" inconclusive=fail together=false base=HEAD^
    for input in base fail-above together inconclusive options; do
        run -2 recipe "${quick[@]}" "$input=\$(touch ran); touch ran"
    done
    [[ -z $(find .. -name ran) ]]
}

@test "the action does not guess the base of a pull request that is not checked out merged" {
    slowed_project
    GITHUB_SHA=$CI_MERGE_REQUEST_DIFF_BASE_SHA run -2 recipe github-compare.yml compare pull_request
    [[ $output == *"name the base"* ]]
}

@test "the GitLab recipes fail a slower commit" {
    need_root
    slowed_project
    run -1 recipe gitlab-compare.yml performance
    grep -q '^Regression: .parse. adds' performance.md

    rm performance.md
    git checkout -q HEAD^
    run -0 recipe gitlab-baseline.yml baseline
    git checkout -q -
    run -1 recipe gitlab-baseline.yml performance
    grep -q '^Regression: .parse. adds' performance.md
}
