/* The addresses of functions, and those of the Internet. */
#include "symdb/compile/capturing.h"
#include "symdb/values/function_addresses.h"

static struct shape list_functions(struct shape_store *store, struct module *module)
{
    AUTO_VEC named_functions functions = {0};
    list_named_functions(module, &functions);

    AUTO_VEC field_list fields = {0};
    vec_each (function, &functions) {
        struct plan_field field = {
            .name = plan_add_string(store->plan, function->name),
            .value = function->entry,
        };
        vec_push(&fields, field);
    }

    return (struct shape){
        .kind = SHAPE_FUNCTION,
        .first_field = store_fields(store, &fields),
        .count = (uint32_t)fields.count,
    };
}

/* A module may have 100,000 functions, so they are listed once for all its sites. */
static struct shape function_shape(struct captures *captures, struct module *module)
{
    union table_value *known = table_slot(&captures->function_shapes, (uintptr_t)module);
    if (!known->pointer) {
        struct shape shape = list_functions(captures->store, module);
        known->pointer = arena_copy(&captures->arena, &shape, 1, sizeof(shape));
    }
    return *(const struct shape *)known->pointer;
}

uint32_t capture_function(struct capture *c, const struct ir *address)
{
    if (ir_failed(address))
        return store_missing(c->store, address->text);

    struct shape shape = function_shape(c->captures, c->cx->module);
    shape.slot = emit_words(c->emitter, address, ir_cell(c->cx->arena, FETCH_BIAS));
    return store_shape(c->store, shape);
}

uint32_t capture_ip_address(struct capture *c, struct place place, uint32_t size)
{
    struct shape shape = {.kind = SHAPE_IP_ADDRESS, .size = size};
    if (place.kind != PLACE_MEMORY)
        return capture_bits(c, place, (uint64_t)size * 8, shape);

    const struct ir *length = ir_constant(c->cx->arena, size);
    shape.slot = emit_memory(c->emitter, place_address(c->cx, place), length, size, place.pointer);
    return store_shape(c->store, shape);
}
