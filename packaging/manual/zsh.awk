# Fills in the completion for zsh. See help.awk.

function quoted(text) {
    return "'" escaped(text, "'", "'\\'") "'"
}

function function_name(p,    result) {
    result = "_lockprof_" (p ? name[p] : "main")
    gsub(/ /, "_", result)
    return result
}

function option_spec(p, o, flag,    kind, action) {
    kind = value_kind(p, o)
    action = kind == "choice" ? "(" choices[p, o] ")" : kind == "file" ? "_files" : \
             kind == "setting" ? "_lockprof_settings" : " "
    return quoted("*" flag "[" escaped(meaning[p, o], "[]\\", "\\") "]" \
                  (kind == "" ? "" : ":" escaped(value[p, o], ":", "\\") ":" action))
}

function operand_specs(p,    kind) {
    kind = operand_kind(p)
    if (kind == "program")
        return "'(-)1:program:_command_names -e' '*::argument:_normal'"
    if (kind ~ /^pid/)
        return "'1:process:_pids'" (kind == "pid" ? "" : " '*:setting:_lockprof_settings'")
    return kind == "file" ? "'*:profile:_files'" : ""
}

function print_parent(p,    child) {
    print "    local subcommands=("
    for (child = 1; child < pages; child++)
        if (parent[child] == p)
            print "        " quoted(last_word[child] ":" summary[child])
    print "    )\n    _lockprof_choose " (p ? function_name(p) : "_lockprof --version") " --help"
}

function print_leaf(p,    o, takes_value) {
    print "    _arguments -S \\"
    for (o = 1; o <= options[p]; o++) {
        takes_value = value[p, o] != ""
        if (short[p, o] != "")
            print "        " option_spec(p, o, "-" short[p, o]) " \\"
        print "        " option_spec(p, o, "--" long[p, o] (takes_value ? "=" : "")) " \\"
    }
    print "        " operand_specs(p)
}

function fill(what,    p, i) {
    for (i = 1; what == "SETTINGS" && i <= keys; i++)
        print "        " quoted(key[i] ":" key_meaning[i])
    for (p = 0; what == "PAGES" && p < pages; p++) {
        print function_name(p) "() {"
        if (children[p] != "")
            print_parent(p)
        else
            print_leaf(p)
        print "}\n"
    }
}
