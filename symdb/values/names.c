/* Locals and parameters. */
#include "symdb/values/names.h"

#include "symdb/dwarf/lines.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/inlined_exits.h"
#include "symdb/values/lang/futures.h"
#include "symdb/values/location.h"

static enum variable_kind kind_of(struct die die)
{
    if (die_tag(die) == DW_TAG_formal_parameter)
        return die_inherited(die, DW_AT_variable_parameter).value ? VARIABLE_RESULT
                                                                  : VARIABLE_PARAMETER;
    struct bytes location = die_attr(die, DW_AT_location).block;
    uint8_t first = location.size ? location.data[0] : 0,
            last = location.size ? location.data[location.size - 1] : 0;
    bool at_address =
        (first == DW_OP_addr && location.size == 9) ||
        ((first == DW_OP_addrx || first == DW_OP_GNU_addr_index) && last != DW_OP_stack_value);
    bool in_thread = location.size > 1 && first != DW_OP_fbreg &&
                     (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address);
    return at_address || in_thread ? VARIABLE_STATIC : VARIABLE_LOCAL;
}

static struct variable variable_of(struct die die)
{
    const char *name = die_name(die);
    bool is_escaped = name && *name == '&';
    return (struct variable){is_escaped ? name + 1 : name, die, kind_of(die), is_escaped};
}

/* A block's "extern int n;" declares no variable of its own. */
static bool is_extern(struct die die)
{
    return die_tag(die) == DW_TAG_variable && !die.abbrev->has_location &&
           die_declaration(die).abbrev->is_declaration &&
           !die_inherited(die, DW_AT_const_value).form;
}

/* A concrete entry takes the place of its abstract one, unless only that one has a location. */
static void add_declared(struct die parent, variable_list *variables, size_t first,
                         bool is_concrete)
{
    size_t abstract_end = variables->count;
    die_each_child (child, parent) {
        unsigned tag = die_tag(child);
        if (tag == DW_TAG_GNU_formal_parameter_pack && die_tag(parent) != tag)
            add_declared(child, variables, first, is_concrete);
        if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter && tag != DW_TAG_constant) ||
            is_extern(child))
            continue;
        struct die declaration = is_concrete ? die_declaration(child) : child;
        size_t i = first;
        while (i < abstract_end && !die_same(die_declaration(variables->at[i].die), declaration))
            i++;

        struct variable variable = variable_of(child);
        variable.is_concrete = is_concrete;
        if (die_tag(parent) == DW_TAG_GNU_formal_parameter_pack)
            variable.name = die_name(parent) ?: "args";
        if (i == abstract_end)
            vec_push(variables, variable);
        else if (child.abbrev->has_location || !variables->at[i].die.abbrev->has_location)
            variables->at[i] = variable;
    }
}

/* g++ declares these for all forms of a constructor or destructor, and passes them to few. */
static bool is_never_passed(const struct variable *variable)
{
    return !variable->is_concrete &&
           (equal(variable->name, "__in_chrg") || equal(variable->name, "__vtt_parm"));
}

/* The members of a C++ parameter pack have one name. They become args#0, args#1 and so on. */
static void number_pack(struct module *module, variable_list *variables)
{
    for (size_t first = 0, end; first < variables->count; first = end) {
        struct variable *own = &variables->at[first];
        const char *name = own->name;
        end = first + 1;
        while (name && own->kind == VARIABLE_PARAMETER && end < variables->count &&
               equal(variables->at[end].name, name))
            end++;
        for (size_t i = first; end - first > 1 && i < end; i++)
            variables->at[i].name = arena_format(&module->arena, "%s#%zu", name, i - first);
    }
}

void scope_variables(const struct scope *scope, variable_list *variables)
{
    AUTO_VEC variable_list declared = {0};
    struct die origin = attr_die(die_attr(scope->die, DW_AT_abstract_origin));
    /* The abstract entry has the order of the source, and what was optimized away altogether. */
    if (!origin.abbrev || !origin.abbrev->has_code)
        add_declared(origin, &declared, 0, false);
    add_declared(scope->die, &declared, 0, true);
    for (int parameters = 1; parameters >= 0; parameters--)
        vec_each (variable, &declared) {
            variable->scope = scope;
            if ((variable->kind == VARIABLE_PARAMETER) == parameters && !is_never_passed(variable))
                vec_push(variables, *variable);
        }
}

const char *site_lacks_variables(const struct site *site)
{
    if (!site->scope || site->subprogram->language->is_handwritten)
        return "there is no debug information on its variables";
    if (site->subprogram->module->files.missing_alt)
        return "part of the debug information was not found";
    if (site->is_foreign)
        return "it was folded into another function, whose variables DWARF describes";
    if (site_is_after_inlined_call(site))
        return "not live here: the inlined call has ended; use @entry";
    return site_is_after_tail_call(site) ? "its frame is gone after a tail call; use @entry" : NULL;
}

/* A declaration further down does not yet hide the outer one. */
static bool is_declared_later(const struct site *site, struct die die)
{
    return die_inherited(die, DW_AT_decl_line).value > site->line &&
           site->role != SITE_INSTRUCTION &&
           (attr_path(die_inherited(die, DW_AT_decl_file)) ?: site->file) == site->file;
}

/* The count if there is none of that name. */
static size_t position_of(const variable_list *variables, const char *name)
{
    size_t i = 0;
    while (i < variables->count && !equal(variables->at[i].name, name))
        i++;
    return i;
}

/* Go copies a parameter or result that escapes to the heap, and lists a pointer to the copy as a
 * local. The call begins and ends with the value itself. */
static void add_escaped(const struct site *site, struct variable *original, struct variable copy)
{
    bool is_in_place =
        original->kind == VARIABLE_PARAMETER
            ? site->role == SITE_ENTRY || site->address <= subprogram_body(site->subprogram)
            : site->role == SITE_RETURN;
    copy.kind = original->kind;
    if (!is_in_place || site_is_inlined(site))
        *original = copy;
}

static void hide_by_externs(const struct site *site, struct die block, variable_list *variables)
{
    die_each_child (child, block) {
        if (!is_extern(child) || is_declared_later(site, child))
            continue;
        size_t kept = 0;
        vec_each (variable, variables)
            if (!equal(variable->name, die_name(child)))
                variables->at[kept++] = *variable;
        variables->count = kept;
    }
}

static void add_visible(const struct site *site, const struct scope *scope,
                        variable_list *variables)
{
    AUTO_VEC variable_list own = {0};
    if (scope != scope->instance)
        add_visible(site, scope->parent, variables);
    hide_by_externs(site, scope->die, variables);
    hide_by_externs(site, attr_die(die_attr(scope->die, DW_AT_abstract_origin)), variables);

    scope_variables(scope, &own);
    if (site->subprogram->language->has_parameter_packs)
        number_pack(site->subprogram->module, &own);
    vec_each (variable, &own) {
        if (!variable->name || strchr("~.", *variable->name) ||
            starts_with(variable->name, "__vla_expr"))
            continue;
        size_t i = position_of(variables, variable->name);
        if (i == variables->count)
            vec_push(variables, *variable);
        else if (variable->is_escaped && variables->at[i].scope == scope)
            add_escaped(site, &variables->at[i], *variable);
        else if (!is_declared_later(site, variable->die))
            variables->at[i] = *variable;
    }
}

/* The child whose tree has `inner`, or none. */
static struct die child_around(struct die parent, struct die inner)
{
    struct die around = {0};
    die_each_child (child, parent) {
        if (child.offset > inner.offset)
            break;
        around = child;
    }
    return around;
}

/* A nested function of GNU C sees the variables of the blocks around it. Any that DWARF does
 * not list in it still hide globals, though their frame is out of reach. */
static void add_enclosing(const struct site *site, variable_list *variables)
{
    struct die function = die_declaration(site_instance(site)->die);
    if (!site->subprogram->language->has_nested_functions ||
        die_attr(function, DW_AT_external).value)
        return;

    size_t own_count = variables->count;
    uint64_t line = die_attr(function, DW_AT_decl_line).value;
    for (struct die block = child_around(unit_root(function.unit), function);
         block.abbrev && !die_same(block, function); block = child_around(block, function)) {
        AUTO_VEC variable_list declared = {0};
        add_declared(block, &declared, 0, false);
        vec_each (variable, &declared) {
            size_t i = position_of(variables, variable->name);
            if (!variable->name || i < own_count ||
                die_inherited(variable->die, DW_AT_decl_line).value > line)
                continue;

            variable->scope = site_instance(site);
            variable->is_enclosing = variable->kind != VARIABLE_STATIC;
            variable->kind = variable->is_enclosing ? VARIABLE_LOCAL : VARIABLE_STATIC;
            if (i == variables->count)
                vec_push(variables, *variable);
            variables->at[i] = *variable;
        }
    }
}

bool is_own_parameter(const struct subprogram *function, struct die die)
{
    die_each_child (child, function->scopes->die)
        if (die_same(child, die))
            return die_tag(die) == DW_TAG_formal_parameter;
    return false;
}

void site_variables(const struct site *site, variable_list *variables)
{
    if (site_lacks_variables(site) || future_parameters(site, variables))
        return;
    add_visible(site, site->scope, variables);
    add_enclosing(site, variables);
}

struct place local_place(struct context *cx, const struct variable *variable)
{
    if (variable->in_future)
        return future_parameter_place(cx, variable->in_future);
    if (variable->is_enclosing)
        return place_missing(cx, type_of(cx->module, variable->die),
                             "not live here: it is in the frame of the enclosing function");

    struct place place = variable_place(cx, variable->die);
    return variable->is_escaped && place.type->kind == TYPE_POINTER
               ? place_dereference(cx, place, NULL)
               : place;
}

const char *variable_kind_name(enum variable_kind kind)
{
    return kind == VARIABLE_PARAMETER ? "parameter" : kind == VARIABLE_STATIC ? "static" : "local";
}
