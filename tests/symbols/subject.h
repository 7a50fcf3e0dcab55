/* A library that knows what its own locks and call sites should be called. */
#ifndef TESTS_SYMBOLS_SUBJECT_H
#define TESTS_SYMBOLS_SUBJECT_H

struct known_lock {
    const volatile void *address;
    const char *name;
    const char *name_from_symbol; /* without DWARF; the offset that may follow is left out */
};

struct known_call {
    const void *return_address;
    const char *file;
    struct {
        const char *function;
        unsigned line;
    } frames[4]; /* the real function first */
};

struct subject {
    struct known_lock locks[32];
    unsigned lock_count;
    struct known_call calls[8]; /* the first is in an exported function, the last in a hidden one */
    unsigned call_count;
};

#define KNOW_LOCK(subject, lock, name, symbol) \
    ((subject)->locks[(subject)->lock_count++] = (struct known_lock){&(lock), name, symbol})

/* Each must share its line with the call that it describes. */
#define KNOW_FRAME(subject, depth, name)                                    \
    ((subject)->calls[(subject)->call_count].frames[depth].line = __LINE__, \
     (subject)->calls[(subject)->call_count].frames[depth].function = (name))
#define KNOW_CALL(subject, depth, name) \
    (KNOW_FRAME(subject, depth, name), know_call(subject, __FILE__))

#ifdef __cplusplus
extern "C" {
#endif

void describe(struct subject *subject);
void describe_c(struct subject *subject);
void describe_other_c(struct subject *subject);
void know_call(struct subject *subject, const char *file);

#ifdef __cplusplus
}
#endif

#endif
