#include "symdb/sites/producer.h"

#include "symdb/dwarf/lists.h"

enum {
    ENOUGH_PARAMETERS = 48,
    DEEPEST_ENTRY = 32
};

static const char *producer_of(const struct subprogram *subprogram)
{
    return (subprogram->scopes ? subprogram->scopes->die.unit->producer : NULL) ?: "";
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
    for (const char *at = producer_of(subprogram); (at = strstr(at, FLAG)); at++)
        if (at[strlen(FLAG)] != '-')
            return strstr(producer_of(subprogram), " -O0") ||
                   !strstr(producer_of(subprogram), " -O");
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
    struct sample *sample = table_get(&module->subprograms, (uintptr_t)unit).pointer;
    if (!sample) {
        sample = arena_new(&module->arena, struct sample);
        sample_parameters(unit_root(unit), sample, 0);
        table_slot(&module->subprograms, (uintptr_t)unit)->pointer = sample;
    }
    return sample->in_memory && !sample->has_other;
}
