/* Asks a target what the commands would, and reads every string of the answers. */
#include "symdb/export/export.h"
#include "symdb/plan/file.h"
#include "symdb/plan/validate.h"
#include "symdb/query/query.h"
#include "symdb/query/unwind.h"
#include "tests/fuzz/fuzz.h"

struct answers {
    struct arena arena;
    VEC(struct symdb_function) functions;
    size_t length;
};

static void read_strings(struct answers *answers, const char *const *strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        answers->length += strings[i] ? strlen(strings[i]) : 0;
}
#define READ(answers, ...)                                                                         \
    read_strings(answers, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

/* Any error will do, if it says something. */
static bool failed(struct symdb_error *error)
{
    EXPECT(!error || strlen(error->message));
    return error_discard(error);
}

static void on_function(void *context, const struct symdb_function *function)
{
    struct answers *answers = context;
    struct symdb_function kept = *function;
    READ(answers, function->file, function->signature);
    kept.name = arena_strdup(&answers->arena, function->name);
    vec_push(&answers->functions, kept);
}

static void on_site(void *context, const struct symdb_site *site)
{
    READ(context, site->at.function, site->at.file);
    for (size_t i = 0; i < site->inlined_count; i++)
        READ(context, site->inlined_in[i].function, site->inlined_in[i].file);
    for (size_t i = 0; i < site->variable_count; i++) {
        const struct symdb_variable *variable = &site->variables[i];
        EXPECT(variable->name && (variable->readable ? variable->location : variable->reason));
        READ(context, variable->name, variable->type, variable->location, variable->reason);
    }
}

static void on_file(void *context, const struct source_file *file)
{
    READ(context, file->file);
}

static void on_line(void *context, const struct source_line *line)
{
    READ(context, line->at.function, line->at.file);
}

static void on_marker(void *context, const struct marker_site *marker)
{
    READ(context, marker->provider, marker->name);
    on_site(context, &marker->site);
    for (size_t i = 0; i < marker->argument_count; i++) {
        const struct marker_argument *argument = &marker->arguments[i];
        READ(context, argument->operand, argument->location, argument->variable, argument->type);
    }
}

static void on_type(void *context, const struct type_layout *type)
{
    READ(context, type->name, type->resolved, type->file);
    for (size_t i = 0; i < type->member_count; i++)
        READ(context, type->members[i].name, type->members[i].type);
}

static void on_instruction(void *context, const struct instruction *instruction)
{
    READ(context, instruction->subprogram, instruction->text, instruction->refusal);
}

static void on_info(void *context, const struct module_info *info)
{
    READ(context, info->build_id, info->symbols, info->dwarf, info->alt, info->package);
}

void try_probe(struct symdb *db, const char *probe, unsigned choice)
{
    static const char *const formats[] = {"tracefs", "perf", "bpftrace", "wprof", "otel"};
    static const enum plan_mode modes[] = {PLAN_EVENTS, PLAN_EVENTS, PLAN_COUNT, PLAN_HISTOGRAM};
    struct answers answers = {0};
    struct plan_request request = {
        .probes = &probe,
        .count = 1,
        .mode = modes[choice % COUNT_OF(modes)],
        .visit = on_site,
        .context = &answers,
        .is_rich = true,
    };
    struct plan plan;
    if (!failed(plan_build(db, &request, &plan))) {
        const struct export_format *format;
        AUTO_TEXT struct text exported = {0};
        /* Else symtap would refuse a plan file of its own making. */
        const char *flaw = plan_flaw(&plan);
        if (flaw)
            fprintf(stderr, "%s: %s\n", probe, flaw);
        EXPECT(!flaw);
        play_plan(&plan, (struct bytes){0});
        EXPECT(!export_find_format(formats[choice % COUNT_OF(formats)], &format));
        failed(export_probes(db, format, &probe, 1, &exported));
    }
    plan_deinit(&plan);
}

struct walked_file {
    struct stack_file file;
    uint64_t offset;
};

static struct stack_file *locate(void *context, struct run_addr address, struct file_offset *offset)
{
    struct walked_file *at = context;
    (void)address;
    offset->bytes = at->offset;
    at->offset += 3;
    return &at->file;
}

static void unwind_from(struct symdb *db, uint64_t offset)
{
    uint64_t stack[32];
    struct walked_file at = {{"fuzzed", -1, HOST_ROOT, db->targets.at[0]}, offset};
    struct stack_sample sample = {
        .stack = {(const uint8_t *)stack, sizeof(stack)}, .locate = locate, .context = &at};
    AUTO_VEC stack_frames frames = {0};
    for (unsigned i = 0; i < COUNT_OF(stack); i++)
        stack[i] = 4096 + 16 * i;
    for (unsigned i = 0; i < COUNT_OF(sample.registers); i++)
        sample.registers[i] = 4096;
    unwind_stack(db, &sample, &frames);
}

static const char *choose_name(struct symdb *db, const struct ix_name *names, size_t count,
                               unsigned choice)
{
    return count ? index_string(&db->targets.at[0]->index, names[choice % count].name) : "int";
}

static void ask_function(struct symdb *db, struct answers *answers,
                         const struct symdb_function *function, unsigned choice)
{
    static const char *const endings[] = {" $vars", "%return $return", "%span $params", ":* $vars"};
    const struct index *index = &db->targets.at[0]->index;
    const char *name = function->name;
    const char *type = choose_name(db, index->types.at, index->types.count, choice);
    const char *global = choose_name(db, index->globals.at, index->globals.count, choice);
    struct arena *arena = &answers->arena;
    failed(query_type(db, type, on_type, answers));
    failed(query_lines(db, name, on_line, answers));
    failed(query_instructions(db, name, on_instruction, answers));
    failed(symdb_variables(db, arena_format(arena, "%s:*", name), on_site, answers));
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        try_probe(db, arena_format(arena, "%s%s", name, endings[i]), i ? 0 : choice);
    try_probe(db, arena_format(arena, "%s %s", name, global), 0);
    try_probe(db, arena_format(arena, "%s CONSTANT", name), 0);
    try_probe(db, arena_format(arena, "%s *(%s *)$arg1", name, type), 0);
    if (function->has_code && db->targets.at[0]->arch == arch_of_host())
        unwind_from(db, function->offset);
}

void ask_markers(struct symdb *db, unsigned choice)
{
    if (!failed(query_markers(db, NULL, on_marker, &(struct answers){0})))
        try_probe(db, "usdt:*:* $params", choice);
}

void ask_everything(struct symdb *db, unsigned choice)
{
    struct answers answers = {0};
    query_info(db, on_info, &answers);
    failed(query_files(db, NULL, on_file, &answers));
    ask_markers(db, choice);
    failed(symdb_functions(db, NULL, on_function, &answers));
    if (answers.functions.count)
        ask_function(db, &answers, &answers.functions.at[choice % answers.functions.count], choice);
    free(answers.functions.at);
    arena_deinit(&answers.arena);
}

void ask_image(struct bytes image)
{
    if (image.size < EI_NIDENT)
        return;
    struct elf_file *elf;
    struct symdb *db =
        failed(elf_file_from_memory(copy_of(image), "fuzzed", &elf)) ? NULL : open_target(elf);
    if (db) {
        ask_everything(db, image.data[EI_NIDENT - 1]);
        symdb_close(db);
    }
}
