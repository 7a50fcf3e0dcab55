# Fills in the man page. See help.awk.

function roff(text,    line, count, i, result) {
    count = split(escaped(text, "\\-", "\\"), line, "\n")
    for (i = 1; i <= count; i++) {
        gsub(/'/, "\\(aq", line[i])
        result = result (i > 1 ? "\n" : "") (line[i] == "" ? ".PP" : "\\&" line[i])
    }
    return result
}

function print_command(p,    o) {
    print ".SS " roff(usage[p])
    print roff(summary[p] ".")
    if (details[p] != "")
        print roff(details[p])
    for (o = 1; o <= options[p]; o++) {
        if (long[p, o] == "help")
            continue
        print ".TP"
        print "\\fB" roff((short[p, o] == "" ? "" : "-" short[p, o] ", ") "--" long[p, o]) \
              (value[p, o] == "" ? "" : " \\fI" roff(value[p, o])) "\\fR"
        print roff(meaning[p, o])
    }
    print ".PP\nExample:\n.IP\n" roff(example[p])
}

function fill(what,    i) {
    if (what == "TITLE") {
        read_lines("--version", version)
        print ".TH LOCKPROF 1 \"\" \"" version[1] "\" \"User Commands\""
    }
    for (i = 1; what == "COMMANDS" && i < pages; i++)
        print_command(i)
    for (i = 1; what == "SETTINGS" && i <= keys; i++) {
        print ".TP\n\\fB" key[i] "\\fR = " roff(key_default[i])
        print roff(key_meaning[i] " (" key_range[i] ")")
    }
}
