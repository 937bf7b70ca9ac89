/* The socket addresses of C, as 127.0.0.1:80, [::1]:80 or a path. Their layout is Linux's. */
#include <netinet/in.h>
#include <sys/un.h>

#include "symdb/values/lang/type_view.h"

static const struct socket_type {
    const char *name, *family_member;
    uint64_t size;
    unsigned family; /* the only one that it is for, or AF_UNSPEC */
} SOCKET_TYPES[] = {
    {"sockaddr", "sa_family", sizeof(struct sockaddr), AF_UNSPEC},
    {"sockaddr_storage", "ss_family", sizeof(struct sockaddr_storage), AF_UNSPEC},
    {"sockaddr_in", "sin_family", sizeof(struct sockaddr_in), AF_INET},
    {"sockaddr_in6", "sin6_family", sizeof(struct sockaddr_in6), AF_INET6},
    {"sockaddr_un", "sun_family", sizeof(struct sockaddr_un), AF_UNIX},
};

static const struct socket_type *socket_type_of(struct type *type)
{
    const struct members *members = &type_record(type)->members;
    for (size_t i = 0; i < COUNT_OF(SOCKET_TYPES) && members->count; i++) {
        const struct socket_type *known = &SOCKET_TYPES[i];
        if (equal(type_core_name(type), known->name) && type->size == known->size &&
            equal(members->at->name, known->family_member) &&
            members->at->type->size == sizeof(sa_family_t))
            return known;
    }
    return NULL;
}

/* A `struct sockaddr *` points to an address of any size. But a member or a variable of that type
 * has only the start of a long one. */
static bool may_hold(struct place socket, unsigned family, uint64_t size)
{
    const struct socket_type *type = socket_type_of(socket.type);
    if (type->family != AF_UNSPEC && type->family != family)
        return false;
    if (size <= sizeof(struct sockaddr))
        return true;
    return socket.kind == PLACE_MEMORY && (size <= type->size || socket.pointed_to == socket.type);
}

static void list_families(struct context *cx, struct place socket, struct view_cases *cases)
{
    if (may_hold(socket, AF_INET, sizeof(struct sockaddr_in)))
        view_add_case(cases, AF_INET,
                      view_ip_address(socket, offsetof(struct sockaddr_in, sin_zero)));
    if (may_hold(socket, AF_INET6, sizeof(struct sockaddr_in6)))
        view_add_case(cases, AF_INET6, view_ip_address(socket, sizeof(struct sockaddr_in6)));

    if (may_hold(socket, AF_UNIX, sizeof(struct sockaddr_un))) {
        size_t start = offsetof(struct sockaddr_un, sun_path);
        struct place path = place_part(cx, socket, 8 * start, 0, type_builtin(cx->module, "char"));
        view_add_case(cases, AF_UNIX, view_c_string(path, sizeof(struct sockaddr_un) - start));
    }

    cases->otherwise = view_referent(socket);
    cases->otherwise.format = 'r';
}

static struct type_view view_socket(struct context *cx, struct place socket)
{
    if (!socket_type_of(socket.type))
        return view_plain();

    /* An abstract name starts with a NUL, and the struct does not say where it ends. */
    struct arena *arena = cx->arena;
    const struct ir *family = place_bits(cx, socket, 0, 8 * sizeof(sa_family_t));
    const struct ir *first_byte = place_bits(cx, socket, 8 * sizeof(sa_family_t), 8);
    const struct ir *is_shown = ir_or(arena, ir_with(arena, FETCH_NE, family, AF_UNIX), first_byte);
    if (ir_failed(family))
        return view_plain();

    const struct ir *selector = ir_select(arena, is_shown, family, ir_constant(arena, AF_UNSPEC));
    struct type_view view = view_choice(socket, selector, list_families);
    view.needs_own_place = true;
    return view;
}

static struct type_view view_in_addr(struct context *cx, struct place address)
{
    struct place number;
    if (address.type->size != sizeof(struct in_addr) ||
        !find_member(cx, address, "s_addr", &number))
        return view_plain();
    return view_ip_address(address, sizeof(struct in_addr));
}

static struct type_view view_in6_addr(struct context *cx, struct place address)
{
    (void)cx;
    if (address.type->size != sizeof(struct in6_addr))
        return view_plain();
    return view_ip_address(address, sizeof(struct in6_addr));
}

TYPE_VIEWER(SOCKET, .kind = TYPE_RECORD, .prefix = "sockaddr", .view = view_socket,
            .is_rich = true);
TYPE_VIEWER(IN_ADDR, .kind = TYPE_RECORD, .name = "in_addr", .view = view_in_addr, .is_rich = true);
TYPE_VIEWER(IN6_ADDR, .kind = TYPE_RECORD, .name = "in6_addr", .view = view_in6_addr,
            .is_rich = true);
