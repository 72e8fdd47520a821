#!/usr/bin/env bats
# The check of the documents' links finds dead ones, and only those.

load common

@test "a link to a missing file or heading is found, and one in code is no link" {
    cd "$BATS_TEST_TMPDIR"
    mkdir docs
    cat >docs/a.md <<'END'
# `--mode` and /flame
## Limits
## Limits
```sh
# Comment
echo '[a](absent.md)'
```
`table[i](x)`, [up](../README.md), [out](https://example.com/absent.md) and [here](#limits-1).
END
    echo '[a](docs/a.md#--mode-and-flame)' >README.md
    "$REPO/tests/links.py" .

    printf '%s\n' '[a](docs/a.md#comment)' '![b](docs/b.png)' >>README.md
    run -1 "$REPO/tests/links.py" .
    [[ ${#lines[@]} == 2 && ${lines[0]} == 'README.md:2: docs/a.md#comment: there is no such heading' ]]
    [[ ${lines[1]} == 'README.md:3: docs/b.png: there is no such file' ]]
}
