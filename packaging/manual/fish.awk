# Fills in the completion for fish. See help.awk.

function quoted(text) {
    return "'" escaped(text, "'\\", "\\") "'"
}

function offer(p, arguments) {
    print "complete -c lockprof -n '__lockprof_in " name[p] "' " arguments
}

function print_option(p, o,    kind) {
    kind = value_kind(p, o)
    offer(p, (short[p, o] == "" ? "" : "-s " short[p, o] " ") "-l " long[p, o] \
          (kind == "" ? "" : kind == "file" ? " -rF" : " -x") \
          (kind == "choice" ? " -a " quoted(choices[p, o]) : "") \
          (kind == "setting" ? " -a " quoted(assignments) : "") " -d " quoted(meaning[p, o]))
}

function fill(what,    p, o, kind) {
    for (p = 1; p < pages; p++) {
        print "complete -c lockprof -n '__lockprof_just_after " name[parent[p]] "' -a " \
              last_word[p] " -d " quoted(summary[p])
        for (o = 1; o <= options[p]; o++)
            print_option(p, o)
        kind = operand_kind(p)
        if (kind == "file" || kind == "program")
            offer(p, "-F")
        if (kind == "program")
            offer(p, "-a '(__fish_complete_command)'")
        if (kind ~ /^pid/)
            offer(p, "-a '(__fish_complete_pids)'")
        if (kind == "pid_then_settings")
            offer(p, "-a " quoted(assignments))
    }
}
