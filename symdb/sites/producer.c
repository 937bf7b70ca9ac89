#include "symdb/sites/producer.h"

#include "symdb/dwarf/lists.h"

enum {
    ENOUGH_PARAMETERS = 48,
    DEEPEST_ENTRY = 32
};

/* DW_AT_producer, or "". */
static const char *producer_of(const struct subprogram *subprogram)
{
    if (!subprogram->scopes)
        return "";
    return subprogram->scopes->die.unit->producer ?: "";
}

static unsigned version_after(const struct subprogram *subprogram, const char *words)
{
    const char *found = strstr(producer_of(subprogram), words);
    return found ? (unsigned)strtoul(found + strlen(words), NULL, 10) : 0;
}

unsigned subprogram_rustc_version(const struct subprogram *subprogram)
{
    return version_after(subprogram, "rustc version 1.");
}

unsigned subprogram_clang_version(const struct subprogram *subprogram)
{
    return version_after(subprogram, "clang version ");
}

bool subprogram_is_by_gcc(const struct subprogram *subprogram)
{
    return starts_with(producer_of(subprogram), "GNU ");
}

bool subprogram_tracks_variables(const struct subprogram *subprogram)
{
    static const char FLAG[] = " -fno-var-tracking";
    const char *producer = producer_of(subprogram);

    for (const char *at = strstr(producer, FLAG); at; at = strstr(at + 1, FLAG)) {
        bool is_longer_flag = at[strlen(FLAG)] == '-'; /* -fno-var-tracking-assignments */
        if (!is_longer_flag)
            return strstr(producer, " -O0") || !strstr(producer, " -O");
    }
    return true;
}

bool subprogram_has_rust_symbol(const struct subprogram *subprogram)
{
    return starts_with(subprogram->symbol, "_ZN") || starts_with(subprogram->symbol, "_R");
}

/* Without optimization every parameter is in memory. */
struct sample {
    int in_memory;
    bool has_other;
};

static bool is_memory(struct bytes expression)
{
    uint8_t first = *expression.data, last = expression.data[expression.size - 1];
    bool is_address = first == DW_OP_fbreg || (first >= DW_OP_breg0 && first <= DW_OP_breg31);

    /* In an expression as short as this, the last byte is an operation only after an offset. */
    bool is_computed = expression.size > 2 && last == DW_OP_stack_value;
    return is_address && !is_computed;
}

static void sample_parameter(struct die parameter, struct sample *sample)
{
    struct attr location = die_attr(parameter, DW_AT_location);
    struct location_entry first = {.expression = location.block};
    sample->has_other |= !location.form; /* a constant */
    if (location.form && !attr_is_block(location)) {
        struct list_reader reader = locations_open(parameter, location);
        if (!list_next(&reader, &first))
            return;
    }

    if (first.expression.size && is_memory(first.expression))
        sample->in_memory++;
    else if (first.expression.size)
        sample->has_other = true;
}

static void sample_parameters(struct die parent, struct sample *sample, int depth)
{
    die_each_child (child, parent) {
        unsigned tag = die_tag(child);
        if (sample->has_other || sample->in_memory >= ENOUGH_PARAMETERS)
            return;
        if (tag == DW_TAG_formal_parameter && child.abbrev->has_location)
            sample_parameter(child, sample);
        else if (child.abbrev->has_children && depth < DEEPEST_ENTRY)
            sample_parameters(child, sample, depth + 1);
    }
}

bool subprogram_is_unoptimized_rust(const struct subprogram *subprogram)
{
    if (subprogram->language->optimization_sign != OPTIMIZATION_BY_PARAMETERS ||
        !subprogram->scopes)
        return false;

    /* The walk may cross the whole unit, so each unit has its sample kept. */
    struct module *module = subprogram->module;
    struct dw_unit *unit = subprogram->scopes->die.unit;
    struct sample *sample = table_get(&module->derived, (uintptr_t)unit).pointer;
    if (!sample) {
        sample = arena_new(&module->arena, struct sample);
        sample_parameters(unit_root(unit), sample, 0);
        table_slot(&module->derived, (uintptr_t)unit)->pointer = sample;
    }
    return sample->in_memory && !sample->has_other;
}

bool subprogram_is_rearranged(const struct subprogram *subprogram)
{
    switch (subprogram->language->optimization_sign) {
    case OPTIMIZATION_BY_PRODUCER:
        return !strstr(producer_of(subprogram), " -N");
    case OPTIMIZATION_BY_PARAMETERS:
        return !subprogram_is_unoptimized_rust(subprogram);
    default:
        return subprogram->is_optimized;
    }
}

/* gcc records its flags, unless it is told not to. The last -O counts. */
static bool says_unoptimized(const char *producer)
{
    const char *level = NULL;
    for (const char *at = strstr(producer, " -O"); at; at = strstr(at + 1, " -O"))
        level = at;
    if (level)
        return starts_with(level, " -O0");

    bool records_flags = strstr(producer, " -");
    bool is_from_lto = starts_with(producer, "GNU GIMPLE");
    return records_flags && !is_from_lto;
}

/* Whether gcc has marked each statement with a row of its own. If so, the rows of the instructions
 * lack is_stmt. If not, as under gcc 12's LTO, only a row that repeats the one before lacks it. */
static bool has_statement_marks(const struct rows *rows)
{
    bool has_views = false;
    bool has_one_address = true;
    for (size_t i = 1; i < rows->count; i++) {
        const struct row *row = &rows->at[i];
        const struct row *before = &rows->at[i - 1];
        bool is_repeat =
            row->line == before->line && row->column == before->column && row->file == before->file;
        if (row->line && !row->is_stmt && !is_repeat)
            return true;

        has_views |= row->view != 0;
        has_one_address &= !row->line || row->address == before->address;
    }

    /* A function that is a single jump has only marks. */
    return has_views && has_one_address;
}

/* clang describes calls only when it optimizes. It has a few location lists even when it does not,
 * so those count only before DWARF 5. */
static bool clang_has_optimized(struct die function, bool has_location_lists)
{
    bool describes_calls = die_attr(function, DW_AT_call_all_calls).form ||
                           die_attr(function, DW_AT_GNU_all_call_sites).form;
    return describes_calls || (has_location_lists && function.unit->version < 5);
}

void detect_optimization(struct subprogram *subprogram, bool has_location_lists)
{
    const struct language *language = subprogram->language;
    const char *producer = producer_of(subprogram);
    subprogram->is_optimized = has_location_lists;
    if (language->is_handwritten)
        return;

    /* rustc's producer names clang too. */
    if (strstr(producer, "clang") && language->optimization_sign != OPTIMIZATION_BY_PARAMETERS)
        subprogram->is_optimized = clang_has_optimized(subprogram->scopes->die, has_location_lists);
    if (!subprogram_is_by_gcc(subprogram))
        return;

    /* Rows without is_stmt are a sign of gcc's optimizer, unless its flags deny that. Unoptimized
     * code has them too, where one line has several blocks. */
    if (!subprogram->is_optimized && says_unoptimized(producer))
        return;
    vec_each (row, &subprogram->rows)
        subprogram->is_optimized |= row->line && !row->is_stmt;
    subprogram->marks_statements =
        subprogram->is_optimized && has_statement_marks(&subprogram->rows);
}
