/* Ties a plan from a file to the binaries of this host, believing none of its offsets. */
#include <fcntl.h>
#include <inttypes.h>

#include "symdb/base/path.h"
#include "symdb/compile/planner.h"

static bool is_build(const struct plan *plan, const struct plan_file *file,
                     const struct elf_file *elf)
{
    if (file->machine != elf->header.e_machine)
        return false;
    return file->build_id ? equal(plan_string(plan, file->build_id), elf->build_id)
                          : file->code_hash == elf_code_hash(elf);
}

static struct symdb_error *find_build(struct symdb *db, const struct plan *plan,
                                      const struct plan_file *file, struct module **found)
{
    const char *path = plan_string(plan, file->path);
    const struct module *namesake = NULL;
    vec_each (module, &db->all) {
        *found = *module;
        if (is_build(plan, file, (*module)->elf))
            return NULL;
        namesake = !namesake || equal(path_base((*module)->elf->path), path_base(path)) ? *module
                                                                                        : namesake;
    }
    struct symdb_error *error = error_new(
        SYMDB_FAILED,
        "the plan is for the build of %s with build-id %s, and no file here is that build", path,
        file->build_id ? plan_string(plan, file->build_id) : "none");
    if (namesake)
        error_hint(error, "%s has build-id %s", namesake->elf->path,
                   namesake->elf->build_id ?: "none");
    return error_hint(
        error, "make the plan from this build, or name a library that is loaded later with -x");
}

/* The kernel will add one to it, so it must be a marker's own. */
static bool is_semaphore(struct module *module, const struct plan_site *site)
{
    vec_each (marker, module_markers(module))
        if (marker->address == site->attach_address && marker->semaphore &&
            elf_offset_of(module->elf, marker->semaphore).bytes == site->semaphore.bytes)
            return true;
    return false;
}

static bool is_first_to_run(const struct elf_file *elf, link_addr address)
{
    const struct section *init = elf_section(elf, ".init");
    return address == elf->header.e_entry || address == elf_dynamic_value(elf, DT_INIT) ||
           (init && address == init->header.sh_addr);
}

static bool is_marker(struct module *module, link_addr address)
{
    struct insn insn;
    vec_each (marker, module_markers(module))
        if (marker->address == address)
            return decoder_decode(&module->decoder, elf_bytes_at(module->elf, address), address,
                                  &insn) &&
                   insn.is_padding;
    return false;
}

/* Stripping takes the symbols of functions that have no unwind information. The file still vouches
 * for the nops of its markers and for where it starts to run. */
static struct subprogram *subprogram_to_decode(struct module *module, link_addr address)
{
    struct subprogram *subprogram = subprogram_at(module, address);
    if (!subprogram && (is_first_to_run(module->elf, address) || is_marker(module, address)))
        return subprogram_of_instruction(module, address);
    return subprogram;
}

static const char *site_objection(struct module *module, const struct plan_site *site)
{
    if (!elf_is_code(module->elf, site->attach_address) ||
        elf_offset_of(module->elf, site->attach_address).bytes != site->attach_offset.bytes)
        return "it is not in the code";
    struct subprogram *subprogram = subprogram_to_decode(module, site->attach_address);
    const struct insn *insn =
        subprogram ? code_find(subprogram_code(subprogram), site->attach_address) : NULL;
    if (!insn || !insn->is_proven)
        return "nothing in this file proves that an instruction starts there";
    if (insn->length != site->length || memcmp(insn->bytes, site->bytes, site->length) != 0)
        return "another instruction is there";
    return insn->hazard
               ?: site->semaphore.bytes && !is_semaphore(module, site)
                  ? "no marker there has that semaphore"
                  : NULL;
}

/* Whoever runs a plan may not have seen the warnings of its making. */
static void warn_of_approximate_sites(struct env *env, const struct plan *plan)
{
    vec_each (site, &plan->sites) {
        if (!site->approximate || !(site->flags & SITE_REPORTS))
            continue;
        env_warn(env, "the plan has approximate sites (~), such as in %s: %s",
                 plan_string(plan, site->function), plan_string(plan, site->approximate));
        return;
    }
}

struct symdb_error *plan_bind(struct symdb *db, struct plan *plan)
{
    db->env.options.no_cache = db->env.ignores_debug_files = true;
    TRY(targets_add_all(db));
    vec_each (file, &plan->files) {
        struct module *module = NULL;
        TRY(find_build(db, plan, file, &module));
        module_load(module);
        file->path = plan_add_string(plan, module->elf->path);
        vec_push(&plan->descriptors, fcntl(module->elf->fd, F_DUPFD_CLOEXEC, 0));
        vec_each (site, &plan->sites) {
            const char *objection =
                site->file == file - plan->files.at ? site_objection(module, site) : NULL;
            if (objection)
                return error_hint(
                    error_new(SYMDB_FAILED,
                              "the plan's site at offset 0x%" PRIx64 " of %s is refused: %s",
                              site->attach_offset.bytes, module->elf->path, objection),
                    "make the plan again; code without unwind information needs its symbols here");
        }
    }

    warn_of_approximate_sites(&db->env, plan);
    return NULL;
}
