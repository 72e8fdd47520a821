# Fails a pull request that makes the benchmark slower. Both builds run in turn on one runner.
# Copy it to .github/workflows/, and set BUILD, BENCHMARK and the variable HOTWALK_REPOSITORY.
name: performance

on: pull_request

permissions:
  contents: read

env:
  BUILD: make
  BENCHMARK: ./bench
  HOTWALK_REPOSITORY: ${{ vars.HOTWALK_REPOSITORY }}

jobs:
  compare:
    runs-on: ubuntu-24.04
    steps:
      # The commit is the pull request merged into its target, so its first parent is the base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2

      - name: Install hotwalk
        run: |
          if ! command -v hotwalk; then
            git clone --depth 1 "$HOTWALK_REPOSITORY" "$RUNNER_TEMP/hotwalk"
            "$RUNNER_TEMP/hotwalk/packaging/install-packages" build
            make -C "$RUNNER_TEMP/hotwalk" -j"$(nproc)"
            echo "$RUNNER_TEMP/hotwalk/build" >>"$GITHUB_PATH"
          fi

      - name: Build both versions
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          (cd "$RUNNER_TEMP/base" && sh -c "$BUILD")
          sh -c "$BUILD"

      - name: Compare them
        run: |
          status=0
          sudo "$(command -v hotwalk)" compare --fail-above 2% --inconclusive pass \
            -o performance.md -o performance.html -o performance.json \
            "cd '$RUNNER_TEMP/base' && $BENCHMARK" "$BENCHMARK" || status=$?
          if [ -f performance.md ]; then cat performance.md >>"$GITHUB_STEP_SUMMARY"; fi
          exit "$status"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: performance
          path: performance.*
