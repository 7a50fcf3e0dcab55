#include "lockprof/symbols/demangle.h"

#include <glib.h>
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum {
    LONGEST_MANGLED_BYTES = 4096, /* the demangler's stack grows with it */
    LONGEST_NAME_BYTES = 4096
};

struct output {
    GString *text;
    bool is_rust;
    jmp_buf full;
};

bool is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

/*
 * Not every dot starts a suffix: Go has `main.run`, clang calls a C static `function.name`, and
 * Rust's older mangling writes `::` as two dots.
 */
static bool is_suffix(const char *after_dot)
{
    static const char *const words[] = {"cold",       "isra", "constprop", "part",       "lto_priv",
                                        "localalias", "llvm", "__uniq",    "specialized"};
    size_t length = strcspn(after_dot, ".@");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (length == strlen(words[i]) && strncmp(after_dot, words[i], length) == 0)
            return true;
    return length > 0 && strspn(after_dot, "0123456789") == length;
}

size_t symbol_stem_length(const char *symbol)
{
    size_t length = symbol[0] != '\0';
    while (symbol[length] && symbol[length] != '@' &&
           !(symbol[length] == '.' && symbol[length - 1] != '.' && is_suffix(symbol + length + 1)))
        length++;
    return length;
}

/* A short name can expand exponentially, and jumping out is the only way to stop the demangler. */
static void append_piece(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    g_string_append_len(output->text, piece, (gssize)size);
    if (output->text->len > LONGEST_NAME_BYTES)
        longjmp(output->full, 1);
}

static bool expand(const char *symbol, struct output *output)
{
    if (setjmp(output->full))
        return true;
    output->is_rust = rust_demangle_callback(symbol, 0, append_piece, output);
    if (output->is_rust) /* tried first, since its older names pass for C++ */
        return true;
    g_string_truncate(output->text, 0);
    return cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, append_piece, output);
}

/* The demangler keeps parameters in `f(int) const::x` and `thunk to f(int)`. Their length, or 0. */
static size_t parameters_length(const char *text, bool is_thunk)
{
    if (*text != '(' || g_str_has_prefix(text, "(anonymous namespace)"))
        return 0;
    size_t length = 1;
    for (int depth = 1; depth > 0 && text[length]; length++)
        depth += (text[length] == '(') - (text[length] == ')');
    if (g_str_has_prefix(text + length, " const"))
        length += strlen(" const");
    length += strspn(text + length, " &");
    return (is_thunk && !text[length]) || g_str_has_prefix(text + length, "::") ? length : 0;
}

static void drop_noise(GString *name)
{
    size_t kept = 0;
    bool is_thunk = strstr(name->str, " thunk to ") != NULL;
    for (const char *at = name->str; *at;) {
        size_t noise = g_str_has_prefix(at, "[abi:") && strchr(at, ']')
                           ? strcspn(at, "]") + 1
                           : parameters_length(at, is_thunk);
        if (noise)
            at += noise;
        else
            name->str[kept++] = *at++;
    }
    g_string_truncate(name, kept);
}

/* Rust's v0 mangling has `<a::B>::f` for the older one's `a::B::f`. Both have `<B as T>::f`. */
static void unwrap_rust_type(GString *name)
{
    const char *text = name->str;
    if (text[0] != '<' || text[1 + strcspn(text + 1, ":<>[(&* ")] != ':')
        return;
    for (size_t i = 1, depth = 1; text[i]; i++) {
        if (depth == 1 && g_str_has_prefix(text + i, " as "))
            return;
        depth += text[i] == '<';
        if (text[i] == '>' && text[i - 1] != '-' && --depth == 0) {
            g_string_erase(g_string_erase(name, (gssize)i, 1), 0, 1);
            return;
        }
    }
}

/* Each thread's closure is compiled into a copy of one function, and only a hash tells them apart.
 */
static void name_rust_closure(GString *name, const char *symbol)
{
    if (g_str_has_prefix(name->str, "std::") && strstr(name->str, "::__rust_begin_short_backtrace"))
        g_string_printf(name, "thread::spawn::{{closure}}#%04x", g_str_hash(symbol) % 0x10000);
}

char *demangle(const char *symbol)
{
    g_autofree char *stem = g_strndup(symbol, symbol_stem_length(symbol));
    struct output output = {.text = g_string_new("")};
    bool is_expanded =
        is_mangled(stem) && strlen(stem) <= LONGEST_MANGLED_BYTES && expand(stem, &output);
    if (!is_expanded)
        g_string_assign(output.text, stem);
    bool is_cut = output.text->len > LONGEST_NAME_BYTES;
    g_string_truncate(output.text, LONGEST_NAME_BYTES);
    if (output.is_rust) {
        unwrap_rust_type(output.text);
        name_rust_closure(output.text, stem);
    } else if (is_expanded && !is_cut) {
        drop_noise(output.text);
    }
    if (is_cut)
        g_string_append(output.text, "...");
    return g_string_free(output.text, false);
}
