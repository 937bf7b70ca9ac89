#include "symdb/query/handle.h"

#include "symdb/base/target_names.h"
#include "symdb/files/cache.h"
#include "symdb/files/inputs.h"
#include "symdb/sites/targets.h"
#include "symdb/values/user_views.h"

void handle_look_in_process(struct symdb *db, pid_t pid)
{
    targets_look_in_process(db, pid);
}

void handle_look_in_command(struct symdb *db, const char *command)
{
    targets_look_in_command(db, command);
}

struct symdb_error *handle_add_view(struct symdb *db, const char *text)
{
    return error_in_probe(user_view_add(&db->env, text), text);
}

uint64_t handle_entry_point(const struct symdb *db)
{
    return db->targets.at[0]->elf->header.e_entry;
}

struct symdb_error *handle_check_inputs(struct symdb *db)
{
    return inputs_check(&db->env);
}

void handle_warn_of_changed_inputs(struct symdb *db)
{
    env_warn_of(&db->env, inputs_check_content(&db->env));
}

struct symdb_error *query_cache(struct symdb *db, enum cache_action action,
                                void (*visit)(void *, const struct cache_item *), void *context,
                                struct cache_usage *usage)
{
    struct env *env = &db->env;
    AUTO_VEC cache_entries entries = {0};
    TRY(cache_list(env, &entries));

    *usage = (struct cache_usage){.folder = env->cache_path, .limit = cache_limit(env)};
    vec_each (entry, &entries) {
        usage->bytes += entry->size;
        bool is_shown = !ends_with(entry->name, CACHE_MEMO) && !ends_with(entry->name, CACHE_LOCK);
        if (action == CACHE_LIST && is_shown)
            visit(context, &(struct cache_item){.name = entry->name,
                                                .origin = entry->origin,
                                                .bytes = entry->size,
                                                .last_used = entry->used.tv_sec});
    }

    if (action != CACHE_LIST)
        usage->freed_bytes = cache_trim(env, action == CACHE_PRUNE ? usage->limit : 0);
    usage->bytes -= usage->freed_bytes;
    return NULL;
}

pid_t process_named_by_probe(const char *text)
{
    struct arena arena = {0};
    struct probe probe;
    bool is_parsed = !error_discard(probe_parse(&arena, text, &probe));

    const char *target = NULL;
    if (is_parsed)
        target = probe.point.is_library ? probe.point.program : probe.point.target;

    pid_t pid = 0;
    if (target && starts_with(target, PROCESS_PREFIX))
        pid = (pid_t)strtol(target + strlen(PROCESS_PREFIX), NULL, 10);
    arena_deinit(&arena);
    return pid;
}

struct probe_requests requests_of_probe(const char *text)
{
    struct arena arena = {0};
    struct probe probe;
    struct probe_requests requests = {0};

    if (!error_discard(probe_parse(&arena, text, &probe))) {
        requests.pid = MAX(probe.pid, 0);
        requests.wants_gpu_users = probe.pid == PID_OF_GPU_USERS;
        requests.wants_stack = probe.wants_stack;
    }
    arena_deinit(&arena);
    return requests;
}

static bool is_by_address(const struct point *point)
{
    return point && (point->kind == POINT_ADDRESS || point->kind == POINT_FILE_OFFSET ||
                     point->kind == POINT_FUNCTION_OFFSET);
}

struct symdb_error *check_probe_fits_any_build(const char *text)
{
    struct arena arena = {0};
    struct probe probe;
    struct symdb_error *error = probe_parse(&arena, text, &probe);

    if (!error && (is_by_address(&probe.point) || is_by_address(probe.until)))
        error =
            error_new(SYMDB_FAILED,
                      "'%s' names an address, which means something else in another build", text);
    arena_deinit(&arena);
    return error;
}
