# Reads the built command's own help, from which the man page and the completions are made:
#
#     COMMAND=build/bin/lockprof awk -f help.awk -f FORMAT.awk FORMAT.in
#
# FORMAT.awk defines fill(NAME), which is called for each line "@NAME@" of the template.
#
# Pages count from 0, the command's own: name, usage, summary, details, example and children.
# Page p has options[p] options, from (p, 1) on: short, long, value, meaning and choices.
# Settings count from 1 to keys: key, key_default, key_meaning and key_range.

function give_up(problem) {
    print "help.awk: " problem > "/dev/stderr"
    exit 1
}

# What the command prints, as line[1] to line[result].
function read_lines(arguments, line,    command, count, text) {
    command = "\"$COMMAND\" " arguments
    while ((command | getline text) > 0)
        line[++count] = text
    if (close(command) != 0 || !count)
        give_up("'lockprof " arguments "' failed")
    return count
}

# "a b c" if the text is "a, b or c", whatever it has in brackets or before a colon.
function choices_in(text) {
    gsub(/ \([^)]*\)|^[^:]*: /, "", text)
    if (text !~ /^[a-z]+(, [a-z]+)* or [a-z]+$/)
        return ""
    gsub(/,| or/, "", text)
    return text
}

function read_option(p, text,    o, word, at) {
    o = ++options[p]
    split(text, word, " ")
    at = 1
    if (word[at] ~ /^-.,$/)
        short[p, o] = substr(word[at++], 2, 1)
    long[p, o] = substr(word[at++], 3)
    if (word[at] ~ /^[A-Z][^a-z]*$|\|/)
        value[p, o] = word[at++]
    for (meaning[p, o] = word[at++]; at in word; at++)
        meaning[p, o] = meaning[p, o] " " word[at]
    if (value[p, o] ~ /\|/) {
        choices[p, o] = value[p, o]
        gsub(/\|/, " ", choices[p, o])
    } else if (value[p, o] != "") {
        choices[p, o] = choices_in(meaning[p, o])
    }
}

function read_page(words,    p, line, count, i, section, word) {
    p = pages++
    name[p] = words
    count = read_lines(words " --help", line)
    usage[p] = substr(line[1], length("usage: ") + 1)
    summary[p] = line[3]
    sub(/\.$/, "", summary[p])
    for (i = 5; i <= count; i++) {
        if (line[i] ~ /^(Commands|Options|Example):$/)
            section = line[i]
        else if (section == "")
            details[p] = details[p] line[i] "\n"
        else if (section == "Commands:" && line[i] ~ /^  / && split(line[i], word, " "))
            children[p] = children[p] word[1] " "
        else if (section == "Options:" && line[i] ~ /^  -/)
            read_option(p, line[i])
        else if (section == "Example:")
            example[p] = example[p] substr(line[i], 3) "\n"
    }
    sub(/\n+$/, "", details[p])
    sub(/\n+$/, "", example[p])

    # A usage line such as "lockprof fleet init|query" names further commands.
    split(substr(usage[p], length("lockprof " words) + 1), word, " ")
    if (word[1] ~ /^[a-z]+(\|[a-z]+)+$/) {
        children[p] = word[1]
        gsub(/\|/, " ", children[p])
    }
    count = split(children[p], word, " ")
    for (i = 1; i <= count; i++) {
        parent[pages] = p
        last_word[pages] = word[i]
        read_page(p ? words " " word[i] : word[i])
    }
}

function read_keys(    line, count, i, part) {
    count = read_lines("tune --keys", line)
    for (i = 3; i <= count; i++) {
        if (line[i] !~ /^[a-z_]+ = /)
            continue
        split(line[i], part, " = ")
        key[++keys] = part[1]
        key_default[keys] = part[2]
        key_meaning[keys] = substr(line[i - 2], 3)
        key_range[keys] = substr(line[i - 1], 4, length(line[i - 1]) - 4)
        assignments = assignments (keys > 1 ? " " : "") part[1] "="
    }
}

# What an option's value is: "choice", "setting", "file", "text", or "" if it takes none.
function value_kind(p, o) {
    if (choices[p, o] != "")
        return "choice"
    if (long[p, o] == "set")
        return "setting"
    if (value[p, o] ~ /^(FILE|DIR|PATH)/)
        return "file"
    return value[p, o] == "" ? "" : "text"
}

# What a page's operands are: "child", "program", "pid", "pid_then_settings", "file" or "".
function operand_kind(p,    operands) {
    if (children[p] != "")
        return "child"
    operands = usage[p]
    gsub(/--?[a-z][-a-z]* [A-Za-z][^] ]*/, "", operands)
    if (operands ~ /COMMAND/)
        return "program"
    if (operands ~ /PID/)
        return operands ~ /KEY=VALUE/ ? "pid_then_settings" : "pid"
    return operands ~ /FILE|BEFORE/ ? "file" : ""
}

# Puts `prefix` before each of the characters in `set`.
function escaped(text, set, prefix,    result, i, character) {
    for (i = 1; i <= length(text); i++) {
        character = substr(text, i, 1)
        result = result (index(set, character) ? prefix : "") character
    }
    return result
}

BEGIN {
    read_page("")
    read_keys()
}

/^@[A-Z]+@$/ {
    fill(substr($0, 2, length($0) - 2))
    next
}

{ print }
