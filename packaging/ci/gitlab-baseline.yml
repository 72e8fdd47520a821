# Keeps a profile of the default branch, and checks each merge request against it.
# Include it in .gitlab-ci.yml, and set BUILD, BENCHMARK and the variable HOTWALK_REPOSITORY.
# The runner must start privileged containers. Merge requests can read the default branch's cache
# only with "Use separate caches for protected branches" off, in Settings > CI/CD.
.hotwalk:
  image: debian:12
  variables:
    BUILD: make
    BENCHMARK: ./bench
  before_script:
    - |
      if ! command -v hotwalk; then
        apt-get update && apt-get install -y git ca-certificates
        git clone --depth 1 "$HOTWALK_REPOSITORY" /opt/hotwalk
        /opt/hotwalk/packaging/install-packages build
        make -C /opt/hotwalk -j"$(nproc)"
        export PATH="/opt/hotwalk/build:$PATH"
      fi
    - sh -c "$BUILD"
    - hotwalk record --repeat 5 -o profile.pb.gz -- sh -c "$BENCHMARK"

baseline:
  extends: .hotwalk
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - cp profile.pb.gz baseline.pb.gz
  cache:
    key: hotwalk-baseline
    paths: [baseline.pb.gz]
    policy: push

performance:
  extends: .hotwalk
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      if [ ! -f baseline.pb.gz ]; then
        echo "There is no baseline yet; the next pipeline of the default branch records one."
        exit 3
      fi
    - >-
      hotwalk diff baseline.pb.gz profile.pb.gz --fail-above 2%
      -o performance.md -o performance.html -o performance.json
  cache:
    key: hotwalk-baseline
    paths: [baseline.pb.gz]
    policy: pull
  # An inconclusive verdict shows as a warning.
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    expose_as: performance
    paths: [performance.html, performance.md, performance.json]
