# Writes bash's completions from the table of packaging/describe, into the frame hotwalk.bash.

NR == FNR && $1 == "command" { names[++count] = $2; commands = commands $2 " " }
NR == FNR && $1 == "option" {
    options[$2] = options[$2] "--" $3 " "
    if ($5 != "")
        cases = cases sprintf("    %s:--%s%s) value='%s' ;;\n", $2, $3,
                              $4 == "" ? "" : " | " $2 ":-" $4, $7 == "" ? ":other" : $7)
}
NR == FNR { next }

/# @OPTIONS@/ {
    for (i = 1; i <= count; i++)
        printf "    %s) options='%s--help' ;;\n", names[i], options[names[i]]
    next
}
/# @VALUES@/ { printf "%s", cases; next }
{ sub(/@COMMANDS@/, commands "--help --version"); print }
