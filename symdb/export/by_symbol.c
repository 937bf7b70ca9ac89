#include "symdb/export/by_symbol.h"

#include "symdb/sites/exits.h"

void read_own_symbols(struct export_file *file, const char *path)
{
    (void)path;
    symbol_table_add(&file->symbols, file->module->elf);
}

bool is_unique_function(const struct symbol_table *table, const struct table_symbol *symbol)
{
    if (symbol->type != STT_FUNC || symbol->is_import || !symbol_name_is_plain(symbol->name))
        return false;
    return !symbol_table_find(table, symbol->name).is_ambiguous;
}

const char *find_entry_name(const struct export_event *event, symbol_test *suits)
{
    const struct symbol_table *table = &event->file->symbols;
    const struct subprogram *subprogram = event->site->subprogram;
    const char *alias = NULL;

    vec_each (symbol, &table->symbols) {
        if (symbol->address != subprogram->entry || !suits(table, symbol))
            continue;
        if (equal(symbol->name, subprogram->symbol))
            return symbol->name;
        if (!alias)
            alias = symbol->name;
    }
    return alias;
}

const char *explain_no_entry_name(const struct export_event *event)
{
    vec_each (symbol, &event->file->symbols.symbols) {
        if (symbol->address != event->site->subprogram->entry || symbol->type != STT_FUNC)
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

static bool has_jump_to(const struct code *code, link_addr address)
{
    for (size_t i = 0; i < code->count; i++) {
        const struct insn *insn = &code->insns[i];
        bool is_jump = insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH;
        if (is_jump && insn->target == address)
            return true;
    }
    return false;
}

const char *check_first_instruction(const struct site *site)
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
    if (has_jump_to(code, subprogram->entry))
        return "a loop jumps back to the function's start, and the kernel's return probe would "
               "report a return for each turn";
    return NULL;
}

bool is_further_exit(const struct site *site)
{
    return site->exit && site->exit != &site->exits->at[0];
}
