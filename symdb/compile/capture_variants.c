/* Rust enums: the tag is captured, and then the fields of the one variant that it selects. */
#include "symdb/compile/capturing.h"
#include "symdb/values/members.h"

static uint32_t capture_variant(struct capture *c, struct place record,
                                const struct member *variant, struct position at)
{
    if (!type_record(variant->type)->members.count)
        return capture_word(c, SHAPE_LABEL, variant->name);
    /* The variant's fields stay inside the whole, which pieces may be needed to reach. */
    struct place place = record;
    place.type = variant->type;
    place.bit_offset += variant->bit_offset;
    struct plan_field link = {plan_add_string(c->store->plan, variant->name),
                              capture_fields(c, place, at, 0)};
    return shape_with_fields(c, (struct shape){SHAPE_VARIANT}, &(field_list){&link, 1});
}

uint32_t capture_variants(struct capture *c, struct place place, struct position at)
{
    AUTO_VEC field_list choices = {0};
    const struct ir *selector = variant_selector(c->cx, place);
    if (ir_failed(selector))
        return store_missing(c->store, selector->text);
    vec_each (variant, &type_record(place.type)->variants) {
        const struct ir *is_live = variant_is_live(c->cx, place, variant);
        if (ir_failed(is_live))
            return store_missing(c->store, is_live->text);
    }

    uint32_t slot = emit_words(c->emitter, selector, NULL);
    at.window = NULL;
    vec_each (variant, &type_record(place.type)->variants) {
        if (variant_is_impossible(variant))
            continue;
        size_t guard = emit_if(c->emitter, variant_is_live(c->cx, place, variant));
        uint32_t shape = capture_variant(c, place, variant, at);
        emit_end_if(c->emitter, guard);
        vec_push(&choices,
                 (struct plan_field){variant->is_default
                                         ? 0
                                         : plan_add_string(c->store->plan, variant->name ?: "?"),
                                     shape, .value = variant_discriminant(place.type, variant)});
    }
    return shape_with_fields(c, (struct shape){SHAPE_CHOICE, .slot = slot}, &choices);
}
