/* The points that name one instruction: 0xADDRESS, offset:N and FUNC+N. Each appends one site, or
 * fails if nothing proves that an instruction starts there. */
#pragma once

#include "symdb/probe/probe.h"
#include "symdb/sites/functions.h"

struct symdb_error *address_sites(struct module *module, const struct point *point,
                                  site_list *sites);
struct symdb_error *file_offset_sites(struct module *module, const struct point *point,
                                      site_list *sites);
/* `instances` are those of FUNC. */
struct symdb_error *function_offset_sites(struct module *module, const struct point *point,
                                          const instance_list *instances, site_list *sites);
