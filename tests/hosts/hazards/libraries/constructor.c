/* Calls back into the host while the loader holds its lock. */
void contend_inside_loader(void);

__attribute__((constructor)) static void when_loaded(void)
{
    contend_inside_loader();
}

__attribute__((destructor)) static void when_unloaded(void)
{
    contend_inside_loader();
}
