/* Takes probes to sites and trees, refuses what no other tracer can do, and calls the writer. */
#include "symdb/export/export.h"

#include <ctype.h>

#include "symdb/export/format.h"
#include "symdb/sites/exits.h"
#include "symdb/sites/moves.h"
#include "symdb/values/abi.h"
#include "symdb/values/evaluate.h"
#include "symdb/values/names.h"

/* With a number after it, a name stays within the kernel's 32 characters. */
enum {
    LONGEST_NAME = 26
};

struct exporter {
    struct symdb *db;
    const struct export_format *format;
    struct arena arena;
    struct probe probe;
    unsigned events;
    struct export_file file; /* of the last site */
    /* Of the site in hand: */
    struct evaluator ev;
    struct export_site at;
    VEC(const char *) labels, names;
};

struct symdb_error *export_find_format(const char *name, const struct export_format **format)
{
    static const struct export_format *const FORMATS[] = {
        &EXPORT_TRACEFS, &EXPORT_PERF, &EXPORT_BPFTRACE, &EXPORT_WPROF, &EXPORT_OTEL, NULL};
    for (size_t i = 0; (*format = FORMATS[i]); i++)
        if (equal(name, FORMATS[i]->name))
            return NULL;
    return error_hint(error_new(SYMDB_USAGE, "there is no export format '%s'", name),
                      "the formats are tracefs, perf, bpftrace, wprof and otel");
}

static struct symdb_error *refuse(const struct exporter *ex, const char *what, const char *why)
{
    const struct site *site = ex->at.site;
    return error_hint(error_new(SYMDB_NO_MATCH, "%s%s%s can't be exported to %s: %s", what,
                                site ? " in " : "", site ? site_describe(site) : "",
                                ex->format->name, why),
                      "change the probe, or run it with symtap trace");
}

/* "req->path" becomes "req_path". */
static const char *identifier(struct arena *arena, const char *text)
{
    AUTO_TEXT struct text name = {0};
    for (bool after_gap = false; *text && name.length < LONGEST_NAME; text++) {
        bool is_kept = isalnum((unsigned char)*text) || *text == '_';
        if (is_kept && (name.length ? after_gap : isdigit((unsigned char)*text)))
            text_add_char(&name, '_');
        if (is_kept)
            text_add_char(&name, *text);
        after_gap = !is_kept;
    }
    return arena_strdup(arena, name.length ? text_string(&name) : "value");
}

static const char *unique_name(struct exporter *ex, const char *label)
{
    const char *stem = identifier(&ex->arena, label), *name = stem;
    for (size_t i = 0, number = 2; i < ex->names.count;) {
        if (equal(ex->names.at[i++], name)) {
            name = arena_format(&ex->arena, "%s_%zu", stem, number++);
            i = 0;
        }
    }
    vec_push(&ex->names, name);
    return name;
}

static const char SAVED_AT_ENTRY[] = "it needs a value saved at the function's entry";

static bool looks_back(const struct expr *expr)
{
    return expr && (expr->kind == EXPR_AT_ENTRY || looks_back(expr->a) || looks_back(expr->b) ||
                    looks_back(expr->c));
}

static const char *check_tree(const struct ir *tree)
{
    if (ir_failed(tree))
        return tree->text;
    if (ir_contains(tree, IR_AT_ENTRY) || ir_contains(tree, IR_SAVED))
        return SAVED_AT_ENTRY;
    if (ir_contains(tree, IR_CONTEXT))
        return "it needs the thread's identity or its thread-local storage";
    return NULL;
}

static const char *value_of(struct exporter *ex, struct place place, char format,
                            struct export_value *value)
{
    struct context *cx = &ex->ev.cx;
    struct type *type = place.type;
    bool is_pointer = type->kind == TYPE_POINTER;
    if (place_failure(place))
        return place_failure(place);
    if (!is_pointer && !type_is_integral(type))
        return arena_format(&ex->arena, "it is a %s, not an integer, a pointer or a C string",
                            type_name(type));
    if (format == 'c' || (format == 's' && type->size != 8))
        return arena_format(&ex->arena, "there is no format /%c for it", format);
    enum character pointee = is_pointer ? type_target(type)->character : NOT_A_CHARACTER;
    bool is_text = (pointee == CHARACTER_TEXT || pointee == CHARACTER_BYTE) && !place.is_address;
    if (format == 's' || (!format && is_text))
        value->style = EXPORT_STRING;
    else if (format == 'x' || format == 'p' || (!format && is_pointer))
        value->style = EXPORT_HEX;
    else if (format == 'd' || (!format && type->is_signed))
        value->style = EXPORT_SIGNED;
    uint64_t bits = place.bit_size ?: type->size * 8;
    value->ir = ir_narrow(&ex->arena, place_bits(cx, place, 0, bits), (unsigned)MIN(bits, 64),
                          value->style == EXPORT_SIGNED);
    return check_tree(value->ir);
}

static struct symdb_error *add_value(struct exporter *ex, const char *label, struct place place,
                                     char format, bool is_named)
{
    vec_each (earlier, &ex->labels)
        if (equal(*earlier, label))
            return NULL;
    vec_push(&ex->labels, label);
    struct export_value value = {unique_name(ex, label)};
    const char *why = value_of(ex, place, format, &value) ?: ex->format->add_value(&ex->at, &value);
    if (!why) {
        ex->at.value_count++;
        ex->at.string_count += value.style == EXPORT_STRING;
    }
    if (why && is_named)
        return refuse(ex, label, why);
    if (why)
        env_warn(&ex->db->env, "%s is left out in %s: %s", label, site_describe(ex->at.site), why);
    return NULL;
}

static struct symdb_error *add_group(struct exporter *ex, const char *group, char format)
{
    AUTO_VEC variable_list variables = {0};
    site_variables(ex->at.site, &variables);
    vec_each (variable, &variables)
        if (equal(group, "vars") ||
            (variable->kind == VARIABLE_PARAMETER) == equal(group, "params"))
            TRY(add_value(ex, variable->name, local_place(&ex->ev.cx, variable), format, false));
    return NULL;
}

static struct symdb_error *add_defaults(struct exporter *ex)
{
    const struct point *point = &ex->probe.point;
    struct place place;
    if (point->is_return) {
        place = abi_result(&ex->ev.cx);
        return place.type->kind == TYPE_VOID ? NULL : add_value(ex, "$return", place, 0, false);
    }
    if (!ex->at.site->marker)
        return add_group(ex, point->kind == POINT_FUNCTION ? "params" : "vars", 0);
    for (unsigned number = 1; abi_argument(&ex->ev.cx, number, &place); number++)
        TRY(add_value(ex, arena_format(&ex->arena, "$arg%u", number), place, 0, false));
    return NULL;
}

static struct symdb_error *add_values(struct exporter *ex)
{
    if (!ex->probe.value_count && ex->format->add_value)
        return add_defaults(ex);
    for (size_t i = 0; i < ex->probe.value_count; i++) {
        const struct probe_value *value = &ex->probe.values[i];
        struct place place;
        if (!ex->format->add_value)
            return refuse(ex, value->label, "it reads no values");
        if (looks_back(value->expr))
            return refuse(ex, value->label, SAVED_AT_ENTRY);
        if (!expr_is_group(value->expr)) {
            TRY(evaluate(&ex->ev, value->expr, &place));
            TRY(add_value(ex, value->label, place, value->format, true));
        } else if (site_lacks_variables(ex->at.site)) {
            return refuse(ex, value->label, site_lacks_variables(ex->at.site));
        } else {
            TRY(add_group(ex, value->expr->text, value->format));
        }
    }
    return NULL;
}

static struct symdb_error *add_condition(struct exporter *ex)
{
    const struct ir *truth;
    if (!ex->probe.condition)
        return NULL;
    if (!ex->format->add_condition)
        return refuse(ex, "the condition", "its probes have no conditions");
    if (looks_back(ex->probe.condition))
        return refuse(ex, "the condition", SAVED_AT_ENTRY);
    TRY(evaluate_condition(&ex->ev, ex->probe.condition, &truth));
    const char *why = check_tree(truth) ?: ex->format->add_condition(&ex->at, truth);
    return why ? refuse(ex, "the condition", why) : NULL;
}

static const char *check_site(const struct exporter *ex, const struct site *site)
{
    if (!ex->at.offset.bytes)
        return "the file does not hold the code";
    if (!site->insn)
        return "nothing proves that an instruction starts there";
    if (site->insn->hazard)
        return site->insn->hazard;
    if (site_caution(site, site->insn))
        return site->insn->caution;
    if (site->back_edge_count)
        return "a loop jumps back to the site, and each turn would count as a hit";
    if (site->polls != POLLS_ALL)
        return "the function is async, and each poll would count as a hit";
    if (site->exits && (site->exits->is_incomplete || site->exits->unread_target))
        return "some of the function's returns can't be found";
    for (size_t i = 0; site->exits && i < site->exits->count; i++)
        if (site->exits->at[i].kind != EXIT_RETURN)
            return "the function may end in a tail call";
    if (site->marker && site->marker->semaphore && !ex->format->has_semaphores)
        return "the marker has a semaphore, which only the tracefs export sets";
    return NULL;
}

static struct symdb_error *find_path(struct exporter *ex, const struct elf_file *elf)
{
    AUTO_FREE char *path = realpath(elf->path, NULL);
    if (!path || !same_file(file_id_at(path), file_id_of(elf->fd)))
        return refuse(ex, "the probe", "no path here leads to the file");
    size_t length;
    for (const char *c = path; *c; c += length) {
        if (!starts_with_control(c, &length) && strcspn(c, ex->format->unquotable) >= length)
            continue;
        AUTO_TEXT struct text quoted = {0};
        text_add_quoted(&quoted, c, length, '\'');
        return error_hint(error_new(SYMDB_NO_MATCH, "%s has no quoting for the %s in the path %s",
                                    ex->format->name, text_string(&quoted), path),
                          "make a hard link with a plainer path, and export that");
    }
    ex->at.path = arena_strdup(&ex->arena, path);
    return NULL;
}

static void forget_file(struct export_file *file)
{
    symbol_table_deinit(&file->symbols);
    bpftrace_hosts_deinit(&file->bpftrace_hosts);
    *file = (struct export_file){0};
}

static void read_symbols(struct exporter *ex)
{
    if (!ex->format->read_symbols || ex->file.module == ex->at.module)
        return;
    forget_file(&ex->file);
    ex->file.module = ex->at.module;
    ex->format->read_symbols(&ex->file, ex->at.path);
}

static struct symdb_error *write_site(struct exporter *ex, struct text *out)
{
    const char *why = check_site(ex, ex->at.site);
    if (!why) {
        TRY(find_path(ex, ex->at.module->elf));
        read_symbols(ex);
        TRY(add_condition(ex));
        TRY(add_values(ex));
        why = ex->format->finish(&ex->at, out);
    }
    return why ? refuse(ex, "the probe", why) : NULL;
}

static struct symdb_error *export_site(struct exporter *ex, const struct site *site,
                                       struct text *out)
{
    const struct module *module = site->subprogram->module;
    const char *stem = identifier(&ex->arena, site->function ?: "probe");
    ex->ev = (struct evaluator){context_at(site, &ex->arena), ex->probe.text};
    ex->events++;
    ex->at = (struct export_site){
        .site = site,
        .module = module,
        .file = &ex->file,
        .event = arena_format(&ex->arena, "%s_%u", stem, ex->events),
        .number = ex->events,
        .offset = elf_offset_of(module->elf, site->address),
    };

    ex->labels.count = ex->names.count = 0;
    struct symdb_error *error = write_site(ex, out);
    free(ex->at.values.at);
    free(ex->at.arguments.at);
    free(ex->at.condition.at);
    ex->at = (struct export_site){0};
    return error;
}

static struct symdb_error *export_probe(struct exporter *ex, const char *text, struct text *out)
{
    AUTO_VEC site_list sites = {0};
    TRY(probe_parse(&ex->arena, text, &ex->probe));
    if (ex->probe.until || ex->probe.point.is_span)
        return refuse(ex, text, "a span pairs two hits; export its start and its end instead");
    /* The end of an inlined call counts only after its entry, which takes a note between hits. */
    ex->probe.point.only_calls |= ex->probe.point.is_return;
    TRY(targets_sites(ex->db, &ex->probe.point, &sites));
    vec_each (site, &sites)
        TRY(export_site(ex, site, out));
    return NULL;
}

struct symdb_error *export_probes(struct symdb *db, const struct export_format *format,
                                  const char *const *probes, size_t count, struct text *out)
{
    struct exporter ex = {db, format};
    struct symdb_error *error = NULL;
    for (size_t i = 0; !error && i < count; i++)
        error = error_in_probe(export_probe(&ex, probes[i], out), probes[i]);
    forget_file(&ex.file);
    free(ex.labels.at);
    free(ex.names.at);
    arena_deinit(&ex.arena);
    return error;
}
