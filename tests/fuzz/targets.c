/* Handles on files that no path names. */
#include "tests/fuzz/fuzz.h"

struct elf_file *sound_program(const char *name)
{
    const char *folder = getenv("SYMTAP_FUZZ_PROGRAMS");
    AUTO_FREE char *path = must_format("%s/%s", folder ?: ".", name);
    struct elf_file *elf;
    struct symdb_error *error = elf_file_open(path, &elf);
    if (error) {
        fprintf(stderr, "%s\nset SYMTAP_FUZZ_PROGRAMS, as tests/fuzz/run.py does\n",
                error->message);
        abort();
    }
    return elf;
}

struct elf_file *program_with_section(const char *name, const char *section, struct bytes bytes)
{
    struct elf_file *elf = sound_program(name);
    struct section *found = (struct section *)elf_section(elf, section);
    EXPECT(found);
    found->bytes = bytes;
    return elf;
}

static void hear(void *context, enum symdb_level level, const char *text)
{
    (void)context;
    (void)level;
    EXPECT(strlen(text));
}

struct symdb *open_target(struct elf_file *elf)
{
    struct symdb *db =
        symdb_open(&(struct symdb_options){sizeof(struct symdb_options), .offline = true,
                                           .no_cache = true, .jobs = 1, .message = hear});
    struct module *module;
    if (error_discard(targets_adopt(db, elf, HOST_ROOT, &module))) {
        symdb_close(db);
        return NULL;
    }
    vec_push(&db->targets, module);
    return db;
}
