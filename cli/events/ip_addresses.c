#include "cli/events/ip_addresses.h"

#include <arpa/inet.h>

static void add_host(struct text *out, int family, const void *address)
{
    char host[INET6_ADDRSTRLEN];
    text_add(out, inet_ntop(family, address, host, sizeof(host)) ?: "?");
}

static void add_ipv4_socket(struct text *out, struct bytes bytes)
{
    struct sockaddr_in socket = {0};
    memcpy(&socket, bytes.data, bytes.size);
    add_host(out, AF_INET, &socket.sin_addr);
    text_format(out, ":%u", ntohs(socket.sin_port));
}

static void add_ipv6_socket(struct text *out, struct bytes bytes)
{
    struct sockaddr_in6 socket;
    memcpy(&socket, bytes.data, sizeof(socket));

    text_add_char(out, '[');
    add_host(out, AF_INET6, &socket.sin6_addr);
    if (socket.sin6_scope_id)
        text_format(out, "%%%u", socket.sin6_scope_id);
    text_format(out, "]:%u", ntohs(socket.sin6_port));
}

bool add_ip_address(struct text *out, struct bytes bytes)
{
    switch (bytes.size) {
    case sizeof(struct in_addr):
        add_host(out, AF_INET, bytes.data);
        return true;
    case sizeof(struct in6_addr):
        add_host(out, AF_INET6, bytes.data);
        return true;
    case offsetof(struct sockaddr_in, sin_zero):
        add_ipv4_socket(out, bytes);
        return true;
    case sizeof(struct sockaddr_in6):
        add_ipv6_socket(out, bytes);
        return true;
    default:
        return false;
    }
}
