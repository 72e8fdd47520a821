# Fails a merge request that makes the benchmark slower. Both builds run at once on one runner.
# Include it in .gitlab-ci.yml, and set BUILD, BENCHMARK and the variable HOTWALK_REPOSITORY.
# The runner must start privileged containers. Leave out --together if two runs of the benchmark
# would need one port or file.
performance:
  image: debian:12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    BUILD: make
    BENCHMARK: ./bench
    GIT_DEPTH: "0"
  before_script:
    - |
      if ! command -v hotwalk; then
        apt-get update && apt-get install -y git ca-certificates
        git clone --depth 1 "$HOTWALK_REPOSITORY" /opt/hotwalk
        /opt/hotwalk/packaging/install-packages build
        make -C /opt/hotwalk -j"$(nproc)"
        export PATH="/opt/hotwalk/build:$PATH"
      fi
  script:
    - base=$(mktemp -d)
    - git worktree add --detach "$base" "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - (cd "$base" && sh -c "$BUILD")
    - sh -c "$BUILD"
    - >-
      hotwalk compare --together --fail-above 2%
      -o performance.md -o performance.html -o performance.json
      "cd '$base' && $BENCHMARK" "$BENCHMARK"
  # An inconclusive verdict shows as a warning.
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    expose_as: performance
    paths: [performance.html, performance.md, performance.json]
