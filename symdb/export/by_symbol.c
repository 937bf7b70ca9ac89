/* wprof and the OpenTelemetry profiler, which find a site by a symbol of the file itself. */
#include <inttypes.h>

#include "symdb/export/format.h"
#include "symdb/sites/exits.h"

enum {
    MOST_WPROF_VALUES = 8
};

typedef bool symbol_test(const struct symbol_table *table, const struct table_symbol *symbol);

static void read_symbols(struct export_file *file, const char *path)
{
    (void)path;
    symbol_table_add(&file->symbols, file->module->elf);
}

/* Both look only at plain functions, so not at an ifunc's symbol, and know no versions. */
static bool suits_wprof(const struct symbol_table *table, const struct table_symbol *symbol)
{
    return symbol->type == STT_FUNC && !symbol->is_import && symbol_name_is_plain(symbol->name) &&
           !symbol_table_find(table, symbol->name).is_ambiguous;
}

/* The profiler's library also refuses a symbol without a size, and lets an import hide one. */
static bool suits_otel(const struct symbol_table *table, const struct table_symbol *symbol)
{
    return suits_wprof(table, symbol) && symbol->size &&
           !symbol_table_find(table, symbol->name).is_imported;
}

/* The function's own name if that suits the tracer, else an alias that does, or NULL. */
static const char *find_entry_name(const struct export_site *at, symbol_test *suits)
{
    const struct symbol_table *table = &at->file->symbols;
    const struct subprogram *subprogram = at->site->subprogram;
    const char *name = NULL;
    vec_each (symbol, &table->symbols)
        if (symbol->address == subprogram->entry && suits(table, symbol) &&
            (!name || equal(symbol->name, subprogram->symbol)))
            name = symbol->name;
    return name;
}

static const char *explain_no_name(const struct export_site *at)
{
    vec_each (symbol, &at->file->symbols.symbols) {
        if (symbol->address != at->site->subprogram->entry || symbol->type != STT_FUNC)
            continue;
        if (!symbol_name_is_plain(symbol->name))
            return "it has no quoting for the function's symbol";
        if (!symbol->size)
            return "it needs a symbol with a size, and this function's has none";
        return "it needs a symbol, and several functions have this one; export to tracefs or perf, "
               "which take an offset";
    }
    return "it needs a symbol, and the file has none for this function; export to tracefs or perf, "
           "which take an offset";
}

/* For a probe that the tracer puts on the function's first instruction, wherever the site is. */
static const char *check_first_instruction(const struct site *site)
{
    struct subprogram *subprogram = site->subprogram;
    const struct code *code = subprogram_code(subprogram);
    const struct insn *first = code_find(code, subprogram->entry);
    if (first && first->hazard)
        return first->hazard;
    if (!site->exit)
        return NULL;

    if (subprogram->language->has_movable_stacks)
        return "it uses the kernel's return probe, which crashes Go programs";
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++)
        if (insn->target == subprogram->entry &&
            (insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH))
            return "a loop jumps back to the function's start, and the kernel's return probe would "
                   "report a return for each turn";
    return NULL;
}

/* One return probe stands for all the exits of a function. */
static bool is_further_exit(const struct site *site)
{
    return site->exit && site->exit != site->exits->at;
}

static const char *add_wprof_value(struct export_site *at, const struct export_value *value)
{
    const struct arch *arch = at->module->arch;
    struct export_field field = export_field_of(value);
    bool is_return = at->site->exit;
    struct register_list readable =
        is_return ? (struct register_list){arch->results.at, 1} : arch->arguments;
    size_t i = 0;
    while (i < readable.count && field.source->value != readable.at[i])
        i++;
    if (field.source->kind != IR_CELL || i == readable.count || !field.is_whole ||
        (value->style == EXPORT_STRING && field.bits != 64))
        return is_return ? "at a return, wprof reads only the result register"
                         : "wprof reads only the argument registers, and it is not in one here";
    if (at->value_count == MOST_WPROF_VALUES)
        return "wprof takes only 8 values in a probe; ask for the rest in another";

    if (is_return)
        text_add(&at->values, "arg:ret");
    else
        text_format(&at->values, "arg:%zu", i);
    if (value->style == EXPORT_STRING)
        text_add(&at->values, ":str");
    else
        text_format(&at->values, ":%c%u", field.letter == 's' ? 's' : 'u', field.bits);
    text_format(&at->values, "/name(%s)%s, ", value->name, field.letter == 'x' ? "/x" : "");
    return NULL;
}

static const char *finish_wprof_return(struct export_site *at, struct text *out)
{
    const char *name = find_entry_name(at, suits_wprof);
    const char *why = name ? check_first_instruction(at->site) : explain_no_name(at);
    if (!why && !is_further_exit(at->site))
        text_format(out, "uret:%s (%spath:%s)\n", name, text_string(&at->values), at->path);
    return why;
}

/* wprof adds an offset to a symbol's place in the file, and does not mind the symbol's size. So
 * the nearest symbol before the site will do, even if it is another function's. */
static const char *finish_wprof_by_neighbor(struct export_site *at, struct text *out)
{
    const struct elf_file *elf = at->module->elf;
    const struct symbol_table *table = &at->file->symbols;
    const Elf64_Phdr *segment = elf_segment_at(elf, at->site->address);
    const struct table_symbol *nearest = NULL;
    vec_each (symbol, &table->symbols)
        if (symbol->address <= at->site->address &&
            (!nearest || symbol->address > nearest->address) &&
            elf_segment_at(elf, symbol->address) == segment && suits_wprof(table, symbol))
            nearest = symbol;
    if (!nearest)
        return explain_no_name(at);

    text_format(out, "u:%s+%" PRIu64 " (%spath:%s) | name:'%s' |\n", nearest->name,
                at->site->address - nearest->address, text_string(&at->values), at->path,
                at->event);
    return NULL;
}

static const char *finish_wprof(struct export_site *at, struct text *out)
{
    const struct site *site = at->site;
    if (site->exit)
        return finish_wprof_return(at, out);
    const char *name = find_entry_name(at, suits_wprof);
    if (!name || site->address < site->subprogram->entry)
        return finish_wprof_by_neighbor(at, out);

    text_format(out, "u:%s", name);
    if (site->address != site->subprogram->entry)
        text_format(out, "+%" PRIu64, site->address - site->subprogram->entry);
    text_format(out, " (%spath:%s)\n", text_string(&at->values), at->path);
    return NULL;
}

static const char *finish_otel(struct export_site *at, struct text *out)
{
    const struct site *site = at->site;
    bool is_entry = site->role == SITE_ENTRY && !site_is_inlined(site);
    if (!site->exit && !is_entry && site->address != site->subprogram->entry)
        return "it takes only a function's entry or return, not a line or an inlined call";
    const char *name = find_entry_name(at, suits_otel);
    const char *why = name ? check_first_instruction(site) : explain_no_name(at);
    if (why || is_further_exit(site))
        return why;

    AUTO_TEXT struct text link = {0};
    text_format(&link, "%s:%s:%s", site->exit ? "uretprobe" : "uprobe", at->path, name);
    text_add(out, "-probe-link ");
    export_shell_word(out, text_string(&link));
    text_add_char(out, '\n');
    return NULL;
}

const struct export_format EXPORT_WPROF = {
    .name = "wprof",
    .unquotable = " ,()|#~'\"",
    .read_symbols = read_symbols,
    .add_value = add_wprof_value,
    .finish = finish_wprof,
};

const struct export_format EXPORT_OTEL = {
    .name = "otel",
    .unquotable = ":",
    .read_symbols = read_symbols,
    .finish = finish_otel,
};
