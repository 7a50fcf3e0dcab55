/* Recognises wrappers around lock operations by the words in their names. */
#include "lockprof/base/known_names.h"
#include "lockprof/base/names.h"

#include <glib.h>

enum word_kind {
    NOUN = 1 << 0,     /* a kind of lock, or a guard for one */
    VERB = 1 << 1,     /* something done to one */
    MODIFIER = 1 << 2, /* how it is done */
    RELEASES = 1 << 3,
};

static const struct {
    unsigned kind;
    const char *words;
} vocabulary[] = {
    {NOUN, " mutex mtx rw rwlock spinlock spin latch cond condvar cv var variable sem semaphore "
           "barrier guard locker mutexlock futex event "},
    {NOUN | VERB, " lock "},
    {VERB, " trylock timedlock rdlock wrlock rlock wlock tryrdlock trywrlock acquire enter init "
           "create new alloc allocate wait timedwait signal broadcast notify wake "},
    {VERB | RELEASES, " unlock rdunlock wrunlock runlock wunlock release exit leave "},
    {MODIFIER, " try timed read write reader writer rd wr r w shared exclusive for until "
               "internal impl slow inline all one low "},
};

/* What an identifier such as "uv_mutex_lock" or "InstrumentedMutexLock" is made of. */
struct words {
    unsigned count, unknown, about_locks;
    unsigned kinds, last_kind;
};

static unsigned word_kind(const char *word, size_t length)
{
    char spaced[16] = " ";
    if (length + 3 > sizeof spaced)
        return 0;
    for (size_t i = 0; i < length; i++)
        spaced[i + 1] = g_ascii_tolower(word[i]);
    spaced[length + 1] = ' ';
    for (size_t i = 0; i < G_N_ELEMENTS(vocabulary); i++)
        if (strstr(vocabulary[i].words, spaced))
            return vocabulary[i].kind;
    return 0;
}

static bool starts_word(const char *letter)
{
    return g_ascii_isupper(*letter) && (g_ascii_islower(letter[-1]) || g_ascii_islower(letter[1]));
}

static struct words read_words(const char *text)
{
    struct words words = {0};
    while (*text) {
        const char *word = text++;
        if (!g_ascii_isalnum(*word))
            continue;
        while (g_ascii_isalnum(*text) && !starts_word(text))
            text++;
        words.last_kind = word_kind(word, (size_t)(text - word));
        words.kinds |= words.last_kind;
        words.count++;
        words.unknown += words.last_kind == 0;
        words.about_locks += (words.last_kind & (NOUN | VERB)) != 0;
    }
    return words;
}

/* Cuts the last component off a qualified name, and returns it. */
static char *split_last(char *name)
{
    char *separator = g_strrstr(name, "::");
    if (!separator)
        return name;
    *separator = '\0';
    return separator + 2;
}

/* A library's prefix, a lock and a verb. "update_under_lock" and "hold_mutex" are real work. */
static bool is_plumbing_function(struct words words)
{
    return (words.kinds & NOUN) && (words.kinds & VERB) && words.about_locks >= 2 &&
           words.unknown <= 2 && words.last_kind != 0;
}

/* "timed_wait" and "notifyAll" are such for their verbs, but "wait_for_replica" is not. */
static bool says_only(const char *verb, const char *method)
{
    g_autofree char *plain = g_strndup(method, strcspn(method, "<"));
    g_autofree char *lower = g_ascii_strdown(plain, -1);
    return strstr(lower, verb) && read_words(plain).unknown == 0;
}

static bool is_plumbing_method(const char *class_name, const char *method)
{
    struct words words = read_words(method);
    if (says_only("wait", method) || says_only("notify", method) || says_only("wake", method) ||
        g_ascii_strcasecmp(method, "lock") == 0 || g_ascii_strcasecmp(method, "unlock") == 0)
        return true;
    if (!(read_words(class_name).last_kind & NOUN))
        return is_plumbing_function(words);
    const char *plain = method + (method[0] == '~');
    size_t length = strcspn(class_name, "<");
    bool makes_or_ends = strcspn(plain, "<") == length && strncmp(plain, class_name, length) == 0;
    return makes_or_ends || (words.unknown == 0 && (words.kinds & VERB));
}

bool name_is_lock_plumbing(const char *function)
{
    g_autofree char *name = name_shorten(function);
    const struct known_name *known = known_name(KNOWN_WRAPPER, name, "");
    if (known)
        return known->value;
    name[strcspn(name, ".")] = '\0'; /* a compiler's ".part.0" */
    const char *method = split_last(name);
    if (method == name)
        return is_plumbing_function(read_words(method));
    return is_plumbing_method(split_last(name), method);
}

bool name_is_wait(const char *function)
{
    g_autofree char *name = name_shorten(function);
    return says_only("wait", split_last(name));
}

bool name_is_lock_release(const char *function)
{
    return (read_words(function).last_kind & RELEASES) && name_is_lock_plumbing(function);
}
