# Writes fish's completions from the table of packaging/describe.

function quoted(text) {
    gsub(/['\\]/, "\\\\&", text)
    return "'" text "'"
}

function value(completion) {
    if (completion == ":file") return " -r -F"
    if (completion == ":folder") return " -x -a '(__fish_complete_directories)'"
    if (completion == ":pid") return " -x -a '(__fish_complete_pids)'"
    return completion == "" ? " -x" : " -x -a " quoted(completion)
}

BEGIN {
    print "# fish completion for hotwalk.\n"
    print "function __hotwalk_in\n    set -l words (commandline -opc)"
    print "    test \"$words[2]\" = $argv[1]; and not contains -- -- $words\nend\n"
    print "complete -c hotwalk -n __fish_use_subcommand -l version -d 'Show the release'"
    print "complete -c hotwalk -s h -l help -d 'Show the options and examples'"
}
$1 == "command" { print "\ncomplete -c hotwalk -n __fish_use_subcommand -f -a " $2 " -d " quoted($3) }
$1 == "option" {
    print "complete -c hotwalk -n '__hotwalk_in " $2 "' -l " $3 ($4 == "" ? "" : " -s " $4) \
        ($5 == "" ? "" : value($7)) " -d " quoted($6)
}
