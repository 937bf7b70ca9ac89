/* A site with its variables, as vars and resolve show it. */
#pragma once

#include "cli/listing.h"

/* Adds the members that say where it is. */
void json_site(struct json *json, const struct symdb_site *site);
/* A symdb_site_fn, whose context is a struct listing. */
void list_site(void *listing, const struct symdb_site *site);
