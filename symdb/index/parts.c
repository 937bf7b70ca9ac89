/* A split function has a symbol for each part, named after the function: f.cold, f.__part.2. */
#include "symdb/base/text.h"
#include "symdb/index/findings.h"
#include "symdb/index/spelling.h"

/* The functions that a part may belong to: those with the name that it is named after. */
struct namesakes {
    link_addr entry; /* of the last */
    size_t count;
};

static uint64_t owner_key(const struct found_symbol *part)
{
    return hash_bytes(part->name, symbol_owner_length(part->name), 0);
}

static void count_owners(const struct findings *found, const struct table *owners)
{
    vec_each (symbol, &found->symbols) {
        if (!(symbol->flags & SYMBOL_CODE))
            continue;
        struct namesakes *owner = table_get(owners, hash_string(symbol->name, 0)).pointer;
        if (owner && owner->entry != symbol->address)
            *owner = (struct namesakes){.entry = symbol->address, .count = owner->count + 1};
    }
}

/* Go's main.warm is a function of the package main, and no part of C's main. */
static bool has_go_symbols(const struct findings *found)
{
    vec_each (symbol, &found->symbols)
        if (starts_with(symbol->name, "runtime.goexit"))
            return true;
    return false;
}

/* LLVM's -fsplit-cold-code makes functions f.cold.1 and up, which f calls: their returns are not
 * f's. BOLT's f.cold.0 is jumped to. */
static bool may_be_called(const struct found_symbol *part)
{
    const char *suffix = part->name + symbol_owner_length(part->name);
    return starts_with(suffix, ".cold.") && !equal(suffix, ".cold.0");
}

static int compare_parts(const void *a, const void *b)
{
    const struct ix_part *x = a, *y = b;
    return ORDER(x->entry, y->entry) ?: ORDER(x->range.low, y->range.low);
}

void find_parts(struct findings *found)
{
    AUTO_VEC VEC(struct found_symbol *) candidates = {0};
    struct table owners = {0};

    vec_each (symbol, &found->symbols) {
        if (!(symbol->flags & SYMBOL_CODE) || !symbol_owner_length(symbol->name))
            continue;
        vec_push(&candidates, symbol);
        table_slot(&owners, owner_key(symbol))->pointer =
            arena_new(&found->strings.arena, struct namesakes);
    }
    if (candidates.count && !has_go_symbols(found))
        count_owners(found, &owners);

    /* Among statics of one name, nothing says which a part belongs to. */
    vec_each (candidate, &candidates) {
        struct found_symbol *part = *candidate;
        const struct namesakes *owner = table_get(&owners, owner_key(part)).pointer;
        struct range range = {.low = part->address, .high = part->address + part->size};
        if (owner->count)
            part->flags |= SYMBOL_PART;
        if (owner->count == 1 && part->size && !may_be_called(part))
            vec_push(&found->parts, (struct ix_part){.entry = owner->entry, .range = range});
    }

    vec_sort(&found->parts, compare_parts);
    vec_unique(&found->parts, compare_parts);
    table_deinit(&owners);
}
