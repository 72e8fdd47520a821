# Keeps a profile of each commit on main, and checks a pull request against that of its base.
# Copy it to .github/workflows/, and set BUILD, BENCHMARK and the variable HOTWALK_REPOSITORY.
name: performance

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  BUILD: make
  BENCHMARK: ./bench
  HOTWALK_REPOSITORY: ${{ vars.HOTWALK_REPOSITORY }}

jobs:
  profile:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7

      - name: Install hotwalk
        run: |
          if ! command -v hotwalk; then
            git clone --depth 1 "$HOTWALK_REPOSITORY" "$RUNNER_TEMP/hotwalk"
            "$RUNNER_TEMP/hotwalk/packaging/install-packages" build
            make -C "$RUNNER_TEMP/hotwalk" -j"$(nproc)"
            echo "$RUNNER_TEMP/hotwalk/build" >>"$GITHUB_PATH"
          fi

      - name: Build and record
        run: |
          sh -c "$BUILD"
          sudo "$(command -v hotwalk)" record --repeat 5 -o profile.pb.gz -- sh -c "$BENCHMARK"

      - name: Make it the baseline
        if: github.event_name == 'push'
        run: cp profile.pb.gz baseline.pb.gz

      - uses: actions/cache/save@v6
        if: github.event_name == 'push'
        with:
          path: baseline.pb.gz
          key: hotwalk-baseline-${{ runner.arch }}-${{ github.sha }}

      # Without the base's own profile, this takes the latest one.
      - uses: actions/cache/restore@v6
        if: github.event_name == 'pull_request'
        with:
          path: baseline.pb.gz
          key: hotwalk-baseline-${{ runner.arch }}-${{ github.event.pull_request.base.sha }}
          restore-keys: hotwalk-baseline-${{ runner.arch }}-

      - name: Compare with the baseline
        if: github.event_name == 'pull_request'
        run: |
          if [ ! -f baseline.pb.gz ]; then
            echo "::warning::There is no baseline yet; the next push to main records one."
            exit 0
          fi
          status=0
          hotwalk diff baseline.pb.gz profile.pb.gz --fail-above 2% --inconclusive pass \
            -o performance.md -o performance.html -o performance.json || status=$?
          if [ -f performance.md ]; then cat performance.md >>"$GITHUB_STEP_SUMMARY"; fi
          exit "$status"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        with:
          name: performance
          path: performance.*
          if-no-files-found: ignore
