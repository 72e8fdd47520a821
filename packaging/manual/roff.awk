# Fills in the manual. Usage: awk -F '\t' -v version=V -v date=D -f roff.awk TABLE hotwalk.1.in

function roff(text,    i, c, out) {
    for (i = 1; i <= length(text); i++) {
        c = substr(text, i, 1)
        out = out (c == "\\" ? "\\e" : c == "-" ? "\\-" : c == "'" ? "\\(aq" : c)
    }
    return out ~ /^\./ ? "\\&" out : out
}

function add(line) {
    commands = commands line "\n"
}

function end_examples() {
    if (in_examples)
        add(".EE")
    in_examples = 0
}

NR == FNR && $1 == "command" {
    end_examples()
    synopsis = synopsis ".SY \"hotwalk " $2 "\"\n" ($4 == "" ? "" : roff($4) "\n") ".YS\n"
    add(".SH \"HOTWALK " toupper($2) "\"\n" roff($3) ".")
}
NR == FNR && $1 == "text" {
    add(roff($3))
}
NR == FNR && $1 == "group" {
    add(".SS \"" roff($3) "\"")
}
NR == FNR && $1 == "option" {
    add(".TP\n" ($4 == "" ? "" : "\\fB\\-" $4 "\\fR, ") "\\fB" roff("--" $3) "\\fR" \
        ($5 == "" ? "" : " \\fI" roff($5) "\\fR") "\n" roff($6))
}
NR == FNR && $1 == "example" {
    if (!in_examples++)
        add(".SS Examples\n.EX")
    # A remark beside an example becomes a comment above it.
    if (match($3, /   +/))
        add("# " roff(substr($3, RSTART + RLENGTH)) "\n" roff(substr($3, 1, RSTART - 1)))
    else
        add(roff($3))
}
NR == FNR { next }

$0 == "@SYNOPSIS@" { printf "%s", synopsis; next }
$0 == "@COMMANDS@" { end_examples(); printf "%s", commands; next }
{ sub(/@VERSION@/, version); sub(/@DATE@/, date); print }
