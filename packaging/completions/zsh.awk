# Writes zsh's completions from the table of packaging/describe.

function escaped(text) {
    gsub(/\[|\]|:/, "\\\\&", text)
    gsub(/'/, "'\"'\"'", text)
    return text
}

function action(completion) {
    if (completion == ":file") return "_files"
    if (completion == ":folder") return "_files -/"
    if (completion == ":pid") return "_pids"
    return completion == "" ? " " : "(" completion ")"
}

function add(command, spec) {
    specs[command] = specs[command] "            '" spec "' \\\n"
}

$1 == "command" { names[++count] = $2; summaries[$2] = $3; usages[$2] = $4 }
$1 == "option" {
    rest = "[" escaped($6) "]" ($5 == "" ? "" : ":" escaped($5) ":" action($7))
    add($2, "*--" $3 ($5 == "" ? "" : "=") rest)
    if ($4 != "")
        add($2, "*-" $4 ($5 == "" ? "" : "+") rest)
}

END {
    print "#compdef hotwalk\n\nif ((CURRENT == 2)); then\n    local -a subcommands=("
    for (i = 1; i <= count; i++)
        print "        '" names[i] ":" escaped(summaries[names[i]]) "'"
    print "    )\n    _describe command subcommands\n    return\nfi\n"
    print "local dashes=${words[(i)--]}\nif ((dashes < CURRENT)); then"
    print "    shift $dashes words\n    ((CURRENT -= dashes))\n    _normal\n    return\nfi\n"
    print "shift words\n((CURRENT--))\ncase $words[1] in"
    for (i = 1; i <= count; i++) {
        printf "    %s)\n        _arguments -s \\\n%s", names[i], specs[names[i]]
        print "            '--help[show the options and examples]'" \
            (usages[names[i]] ~ /FILE|BASE/ ? " '*:file:_files'" : "") "\n        ;;"
    }
    print "esac"
}
