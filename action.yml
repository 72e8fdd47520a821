name: hotwalk
description: Fails a change that makes a benchmark slower, and names the function.

inputs:
  benchmark:
    description: The shell command to measure. It runs at the top of each build.
    required: true
  build:
    description: The shell command that builds a checkout.
    default: make
  base:
    description: The commit, branch or tag to compare with; by default the checkout's first parent.
    default: ""
  fail-above:
    description: The growth that fails the job, as a share of the base's cost.
    default: 2%
  together:
    description: Whether both builds run at once. Set it to false if they need one port or file.
    default: "true"
  inconclusive:
    description: What an inconclusive verdict does to the job, pass or fail.
    default: pass
  options:
    description: More options for hotwalk compare, divided at spaces.
    default: ""
  artifact:
    description: The name under which the page, the Markdown and the JSON are kept.
    default: performance

outputs:
  verdict:
    description: pass, regression or inconclusive
    value: ${{ steps.compare.outputs.verdict }}
  reports:
    description: The folder with performance.html, performance.md and performance.json
    value: ${{ steps.compare.outputs.reports }}

# Inputs go through the environment. Pasted into a script, they would be read as its code.
runs:
  using: composite
  steps:
    - name: Build hotwalk
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/ci/action-step" install'

    - name: Build both versions
      id: build
      shell: bash
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_BUILD: ${{ inputs.build }}
      run: '"$GITHUB_ACTION_PATH/packaging/ci/action-step" build'

    - name: Compare them
      id: compare
      shell: bash
      env:
        INPUT_BASE_FOLDER: ${{ steps.build.outputs.base-folder }}
        INPUT_BENCHMARK: ${{ inputs.benchmark }}
        INPUT_FAIL_ABOVE: ${{ inputs.fail-above }}
        INPUT_TOGETHER: ${{ inputs.together }}
        INPUT_INCONCLUSIVE: ${{ inputs.inconclusive }}
        INPUT_OPTIONS: ${{ inputs.options }}
      run: '"$GITHUB_ACTION_PATH/packaging/ci/action-step" compare'

    - name: Keep the reports
      if: ${{ !cancelled() && steps.compare.outputs.reports }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.compare.outputs.reports }}
