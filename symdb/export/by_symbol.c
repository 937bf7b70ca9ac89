/* wprof and the OpenTelemetry profiler, which find a site by a symbol of the file itself. */
#include <inttypes.h>

#include "symdb/export/format.h"
#include "symdb/sites/exits.h"

struct search {
    const struct routine *routine;
    bool is_found, is_ambiguous;
};

static void match_symbol(void *context, const struct elf_symbol *symbol)
{
    struct search *search = context;
    if (!equal(symbol->name, search->routine->symbol))
        return;
    if (symbol->entry.st_value == search->routine->entry)
        search->is_found = true;
    else
        search->is_ambiguous = true;
}

static const char *check_symbol(const struct export_site *at)
{
    struct search search = {at->site->routine};
    const char *symbol = search.routine->symbol;
    elf_each_symbol(at->module->elf, match_symbol, &search);
    if (!*symbol || !search.is_found)
        return "it needs a symbol, and the file has none for this function";
    if (search.is_ambiguous)
        return "it needs a symbol, and several functions have this one";
    if (symbol[strspn(symbol, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$")])
        return "it has no quoting for the function's symbol";
    if (at->site->exit && search.routine->language == LANGUAGE_GO)
        return "it uses the kernel's return probe, which crashes Go programs";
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

static const char *finish_wprof(struct export_site *at, struct text *out)
{
    const struct site *site = at->site;
    const char *why = check_symbol(at);
    if (why || is_further_exit(site))
        return why;
    if (!site->exit && site->address < site->routine->entry)
        return "the site lies before its function's symbol";
    text_format(out, "%s:%s", site->exit ? "uret" : "u", site->routine->symbol);
    if (!site->exit && site->address != site->routine->entry)
        text_format(out, "+%" PRIu64, site->address - site->routine->entry);
    text_format(out, " (%spath:%s)\n", text_string(&at->values), at->path);
    return NULL;
}

static const char *finish_otel(struct export_site *at, struct text *out)
{
    const struct site *site = at->site;
    bool is_entry = site->role == SITE_ENTRY && !site_is_inlined(site);
    if (!site->exit && !is_entry && site->address != site->routine->entry)
        return "it takes only a function's entry or return, not a line or an inlined call";
    const char *why = check_symbol(at);
    if (why || is_further_exit(site))
        return why;
    AUTO_TEXT struct text link = {0};
    text_format(&link, "%s:%s:%s", site->exit ? "uretprobe" : "uprobe", at->path,
                site->routine->symbol);
    text_add(out, "-probe-link ");
    export_shell_word(out, text_string(&link));
    text_add_char(out, '\n');
    return NULL;
}

const struct export_format EXPORT_WPROF = {"wprof",         " ,()|#~'\"", false,
                                           add_wprof_value, NULL,         finish_wprof};
const struct export_format EXPORT_OTEL = {"otel", ":", false, NULL, NULL, finish_otel};
