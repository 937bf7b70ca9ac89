/* The types that no DWARF describes: C's own, and those that expressions make. */
#include "symdb/values/type.h"

struct builtin {
    const char *name;
    enum type_kind kind;
    uint8_t size;
    bool is_signed;
    enum character character;
};

/* type_integer gives the first that fits. */
static const struct builtin BUILTINS[] = {
    {"void", TYPE_VOID},
    {"bool", TYPE_BOOL, .size = 1},
    {"_Bool", TYPE_BOOL, .size = 1},
    {"_Float16", TYPE_FLOAT, .size = 2},
    {"float", TYPE_FLOAT, .size = 4},
    {"double", TYPE_FLOAT, .size = 8},
    {"int8_t", TYPE_INTEGER, .size = 1, .is_signed = true},
    {"uint8_t", TYPE_INTEGER, .size = 1},
    {"short", TYPE_INTEGER, .size = 2, .is_signed = true},
    {"unsigned short", TYPE_INTEGER, .size = 2},
    {"int", TYPE_INTEGER, .size = 4, .is_signed = true},
    {"unsigned int", TYPE_INTEGER, .size = 4},
    {"long", TYPE_INTEGER, .size = 8, .is_signed = true},
    {"unsigned long", TYPE_INTEGER, .size = 8},
    {"unsigned", TYPE_INTEGER, .size = 4},
    {"long long", TYPE_INTEGER, .size = 8, .is_signed = true},
    {"unsigned long long", TYPE_INTEGER, .size = 8},
    {"long int", TYPE_INTEGER, .size = 8, .is_signed = true},
    {"char", TYPE_INTEGER, .size = 1, .is_signed = true, .character = CHARACTER_TEXT},
    {"signed char", TYPE_INTEGER, .size = 1, .is_signed = true, .character = CHARACTER_BYTE},
    {"unsigned char", TYPE_INTEGER, .size = 1, .character = CHARACTER_BYTE},
    {"int16_t", TYPE_INTEGER, .size = 2, .is_signed = true},
    {"uint16_t", TYPE_INTEGER, .size = 2},
    {"int32_t", TYPE_INTEGER, .size = 4, .is_signed = true},
    {"uint32_t", TYPE_INTEGER, .size = 4},
    {"int64_t", TYPE_INTEGER, .size = 8, .is_signed = true},
    {"uint64_t", TYPE_INTEGER, .size = 8},
    {"size_t", TYPE_INTEGER, .size = 8},
    {"ssize_t", TYPE_INTEGER, .size = 8, .is_signed = true},
    {"uintptr_t", TYPE_INTEGER, .size = 8},
    {"intptr_t", TYPE_INTEGER, .size = 8, .is_signed = true},
};

struct type *type_new(struct module *module, struct type type)
{
    type.module = module;
    return arena_copy(&module->arena, &type, 1, sizeof(type));
}

static struct type *builtin_type(struct module *module, const struct builtin *builtin)
{
    union table_value *slot = table_slot(&module->types, (uintptr_t)builtin);
    if (slot->pointer)
        return slot->pointer;

    struct type type = {
        .kind = builtin->kind,
        .size = builtin->size,
        .is_signed = builtin->is_signed,
        .character = builtin->character,
        .name = builtin->name,
    };
    if (type.character == CHARACTER_TEXT && module->arch->has_unsigned_char)
        type.is_signed = false;

    slot->pointer = type_new(module, type);
    return slot->pointer;
}

struct type *type_builtin(struct module *module, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(BUILTINS); i++)
        if (equal(BUILTINS[i].name, name))
            return builtin_type(module, &BUILTINS[i]);
    return NULL;
}

struct type *type_integer(struct module *module, uint64_t size, bool is_signed)
{
    for (size_t i = 0; i < COUNT_OF(BUILTINS); i++) {
        if (BUILTINS[i].kind != TYPE_INTEGER || BUILTINS[i].size != size)
            continue;

        struct type *type = builtin_type(module, &BUILTINS[i]);
        if (type->is_signed == is_signed)
            return type;
    }
    return type_unknown(module);
}

struct type *type_unknown(struct module *module)
{
    return type_new(module, (struct type){.kind = TYPE_UNKNOWN, .name = "?"});
}

struct type *type_pointer_to(struct type *target)
{
    struct type pointer = {.kind = TYPE_POINTER, .size = sizeof(uint64_t), .target = target};
    return type_new(target->module, pointer);
}

struct type *type_slice_of(struct type *element, const struct ir *length)
{
    struct type slice = {.kind = TYPE_ARRAY, .length = length, .target = element};
    return type_new(element->module, slice);
}
