/* Calls that the loader directs: PLT stubs, and the implementations of indirect functions. */
#pragma once

#include "symdb/sites/site.h"

/* Appends a site for each stub whose function's name matches. */
void stub_sites(struct module *module, const char *glob, site_list *sites);
/* The function that the stub at the address calls, or NULL. */
const char *stub_name(struct module *module, link_addr address);

typedef VEC(struct subprogram *) subprogram_list;
/* Appends the functions whose addresses an IFUNC's resolver takes. */
void resolver_choices(struct subprogram *resolver, subprogram_list *choices);
/* Whether it may choose the kernel's own code, where no uprobe reaches. */
bool resolver_uses_vdso(struct subprogram *resolver);
