# Fails a pull request that makes the benchmark slower. Both builds run at once on one runner.
# Copy it to .github/workflows/. Set the two commands, and OWNER to where your copy of hotwalk is.
name: performance

on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/hotwalk@main
        with:
          build: make
          benchmark: ./bench
