# Fills in the completion for bash. See help.awk.

function print_page(p,    o, flags) {
    for (o = 1; o <= options[p]; o++)
        flags = flags " --" long[p, o]
    printf "    '%s') operands='%s' words='%s' flags='%s' ;;\n", name[p], operand_kind(p),
           children[p], p ? substr(flags, 2) : "--help --version"
}

function print_values(p,    o) {
    for (o = 1; o <= options[p]; o++)
        if (value_kind(p, o) != "")
            printf "    '%s --%s'%s) kind=%s choices='%s' ;;\n", name[p], long[p, o],
                   short[p, o] == "" ? "" : " | '" name[p] " -" short[p, o] "'",
                   value_kind(p, o), choices[p, o]
}

function fill(what,    p) {
    for (p = 0; what == "PAGES" && p < pages; p++)
        print_page(p)
    for (p = 0; what == "VALUES" && p < pages; p++)
        print_values(p)
    if (what == "SETTINGS")
        print "    local settings='" assignments "'"
}
