/* Loads the interpreter that argv[1] names, and runs argv[2] in two lives of it. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library)
        return 2;
    void (*begin)(void) = dlsym(library, "Py_Initialize");
    int (*run)(const char *) = dlsym(library, "PyRun_SimpleString");
    int (*end)(void) = dlsym(library, "Py_FinalizeEx");
    for (int life = 0; life < 2; life++) {
        begin();
        if (run(argv[2]) != 0 || end() != 0)
            return 1;
    }
    return 0;
}
